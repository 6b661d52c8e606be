import type { DescMessage, DescMethod } from "@bufbuild/protobuf";
import { asBrokerError } from "../base/errors.js";
import type { Tracing } from "../base/tracing.js";
import { validTraceparent } from "../base/tracing.js";
import { unlessAborted } from "../base/waiting.js";
import type { Caller } from "../policy/access/caller.js";
import { cutShortBy } from "../policy/access/credentials.js";
import { OPERATOR } from "../policy/access/principal.js";
import type { Admission } from "../policy/admission.js";
import type { Audit } from "../policy/audit/audit.js";
import { onlyLooks, policyOf } from "../policy/rpc-policies.js";
import { audited } from "./audited.js";
import type { Send } from "./service.js";

export interface EndpointDeps {
  readonly admission: Admission;
  readonly audit: Audit;
  readonly tracing: Tracing | undefined;
}

type Sender = Send<DescMessage> | undefined;
type Handle<Response> = (caller: Caller, send: Sender) => Response | Promise<Response>;

/** One RPC under its policy, for any transport. */
export class Endpoint {
  readonly #method: DescMethod;
  readonly #policy: ReturnType<typeof policyOf>;
  readonly #deps: EndpointDeps;
  /** Tool calls are counted and traced one by one, and a plugin can always attach. */
  readonly #isCarrier: boolean;

  constructor(method: DescMethod, deps: EndpointDeps) {
    this.#method = method;
    this.#policy = policyOf(method);
    this.#deps = deps;
    this.#isCarrier = this.#policy.needs === "dispatch" || this.#policy.needs === "plugin";
  }

  /** Throws a refusal. */
  admit(caller: Caller): void {
    this.#deps.admission.admit({
      caller,
      needs: this.#policy.needs,
      rate: this.#isCarrier ? "free" : "counted",
    });
  }

  /** Handles a request that was admitted. It ends with the caller's token or session, whatever the handler waits for. */
  run<Response>(
    caller: Caller,
    input: unknown,
    send: Sender,
    handle: Handle<Response>,
  ): Response | Promise<Response> {
    const response = this.#isAudited(caller)
      ? audited(this.#deps.audit, { method: this.#method, input, caller }, send, (send) =>
          handle(caller, send),
        )
      : this.#traced(caller, send, handle);
    const revoked = caller.principal.session?.ended ?? caller.principal.token?.revoked;
    return revoked ? unlessAborted(revoked, Promise.resolve(response), cutShortBy) : response;
  }

  /** A browser is easier to misuse than the operator's socket, so there each of the operator's acts is recorded. */
  #isAudited({ principal, senderId }: Caller): boolean {
    if (this.#policy.audited) return true;
    return principal.session !== undefined && senderId === OPERATOR.id && !onlyLooks(this.#method);
  }

  /** A request gets a span if it is part of a trace. */
  #traced<Response>(caller: Caller, send: Sender, handle: Handle<Response>): Response | Promise<Response> {
    const { tracing } = this.#deps;
    const traceparent = tracing && !this.#isCarrier && validTraceparent(caller.traceparent);
    if (!traceparent) return handle(caller, send);
    const name = `${this.#method.parent.typeName}/${this.#method.name}`;
    const attributes = { "tenon.caller": caller.principal.id };
    const span = tracing.start({ name, kind: "server", traceparent, attributes });
    return (async () => handle({ ...caller, traceparent: span.traceparent }, send))().then(
      (response) => {
        span.end();
        return response;
      },
      (error: unknown) => {
        span.end(asBrokerError(error));
        throw error;
      },
    );
  }
}
