import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import type { TenonError } from "#sdk/errors";
import { amended, brokerError } from "../../base/errors.js";
import type { Principal } from "./principal.js";

/** What a token stands for. */
export interface Credential {
  readonly principal: Principal;
  /** Aborted when the token stops being good, which ends the streams that it opened. */
  readonly revoked: AbortSignal;
}

export interface LaunchToken {
  readonly value: string;
  revoke(): void;
}

/** The tokens of running plugins. Each is good for one launch, and none is ever stored. */
export class LaunchTokens<Holder> {
  readonly #issued = new Map<string, Credential & { holder: Holder }>();

  issue(principal: Principal, holder: Holder): LaunchToken {
    const value = randomBytes(32).toString("base64url");
    const revocation = new AbortController();
    setMaxListeners(0, revocation.signal);
    this.#issued.set(value, { principal, holder, revoked: revocation.signal });
    return {
      value,
      revoke: () => {
        this.#issued.delete(value);
        revocation.abort(unauthenticated(`The token of ${principal.id} ended with its launch`));
      },
    };
  }

  find(token: string): (Credential & { holder: Holder }) | undefined {
    return this.#issued.get(token);
  }
}

/** The error of work that had begun when its token ended. */
export function cutShortBy(revoked: AbortSignal): TenonError {
  return amended(revoked.reason, { mayHaveRun: true });
}

export function unauthenticated(message: string): TenonError {
  return brokerError("BAD_TOKEN", message);
}
