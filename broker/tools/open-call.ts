import { setMaxListeners } from "node:events";
import { TenonError } from "#sdk/errors";
import { brokerError, callNotOpen, cancelled } from "../base/errors.js";
import { whenAborted } from "../base/waiting.js";
import { cutShortBy } from "../policy/access/credentials.js";
import type { Principal } from "../policy/access/principal.js";

export interface CallOrigin {
  readonly caller: Principal;
  readonly stackId: string | undefined;
  /** The call that this one is made for. */
  readonly parent?: OpenCall | undefined;
  readonly timeoutMs: number;
  /** The config key that `timeoutMs` comes from, if it does. */
  readonly timeoutKey?: string | undefined;
  readonly thinkingMode?: string | undefined;
  readonly traceparent?: string | undefined;
  /** The operation that this call is an attempt of. */
  readonly operationId?: string | undefined;
  readonly workflowStateJson?: string | undefined;
}

/** Work that a plugin does for a caller: a tool call, a command or a hook. It ends exactly once. */
export class OpenCall {
  /** What is being called, for messages. */
  readonly label: string;
  readonly caller: Principal;
  readonly stackId: string | undefined;
  /** A caller's limit passes down to all that is done for its call. */
  readonly allowedStackIds: readonly string[] | undefined;
  readonly parent: OpenCall | undefined;
  readonly depth: number;
  /** In epoch milliseconds. */
  readonly deadline: number;
  readonly thinkingMode: string | undefined;
  /** The caller's, until tracing puts that of the call's own span in its place. */
  traceparent: string;
  readonly operationId: string | undefined;
  readonly workflowStateJson: string;
  /** Whether a plugin has been sent it. */
  sent = false;
  /** Set by whoever has the call at the moment, to hear that it failed elsewhere. */
  onAbandoned: (() => void) | undefined;

  readonly #onFailure: (error: TenonError) => void;
  /** Of the client token that this is done for, however many calls lie between. */
  readonly #revoked: AbortSignal | undefined;
  #stopFollowingToken: (() => void) | undefined;
  #timer: NodeJS.Timeout | undefined;
  #children: Set<OpenCall> | undefined;
  /** Made on first use, since few calls need one and it is costly. */
  #abort: AbortController | undefined;
  /** Once it has failed, what the requests made for it are told. */
  #aftermath: TenonError | undefined;

  constructor(label: string, origin: CallOrigin, onFailure: (error: TenonError) => void) {
    const { parent } = origin;
    if (parent && !parent.isOpen) throw callNotOpen();
    const now = Date.now();
    const timeoutMs = Math.min(origin.timeoutMs, parent ? parent.deadline - now : Infinity);
    if (timeoutMs <= 0) throw tooLate(label, 0);
    this.label = label;
    this.caller = origin.caller;
    this.stackId = origin.stackId;
    this.allowedStackIds = origin.caller.stackIds ?? parent?.allowedStackIds;
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 1;
    this.deadline = now + timeoutMs;
    this.thinkingMode = origin.thinkingMode ?? parent?.thinkingMode;
    this.traceparent = origin.traceparent || (parent?.traceparent ?? "");
    this.operationId = origin.operationId;
    this.workflowStateJson = origin.workflowStateJson ?? "";
    this.#onFailure = onFailure;
    this.#revoked = origin.caller.token?.revoked ?? (parent ? parent.#revoked : undefined);
    const timeoutKey = timeoutMs === origin.timeoutMs ? origin.timeoutKey : undefined;
    this.#timer = setTimeout(() => this.fail(tooLate(label, timeoutMs, timeoutKey)), timeoutMs);
    if (parent) {
      parent.#children ??= new Set();
      parent.#children.add(this);
      // It may outlive its parent, and a plugin's Pipeline does not end with a client's token.
      const revoked = this.#revoked;
      if (revoked) this.#stopFollowingToken = whenAborted(revoked, () => this.fail(cutShortBy(revoked)));
    }
  }

  get isOpen(): boolean {
    return this.#timer !== undefined;
  }

  /** Aborted when the call fails, for what was asked of the broker on its behalf. */
  get signal(): AbortSignal {
    if (this.#aftermath) return AbortSignal.abort(this.#aftermath);
    this.#abort ??= new AbortController();
    setMaxListeners(0, this.#abort.signal);
    return this.#abort.signal;
  }

  /** Ends the call well. False if it had ended already, so that its result is to be dropped. */
  finish(): boolean {
    if (!this.isOpen) return false;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#stopFollowingToken?.();
    if (this.parent) this.parent.#children?.delete(this);
    return true;
  }

  fail(error: TenonError): void {
    if (!this.finish()) return;
    const { code, message, reason, violations, detailsJson } = error;
    const failure = new TenonError(code, message, { reason, violations, detailsJson, mayHaveRun: this.sent });
    // Any other error is for the caller alone to read.
    const isOwnDoing = reason === "DEADLINE_EXCEEDED" || reason === "CANCELLED";
    const aftermath = isOwnDoing ? failure : cancelled(`${this.label}, which this was for, has ended`);
    this.#aftermath = aftermath;
    this.#onFailure(failure);
    this.onAbandoned?.();
    for (const child of this.#children ?? []) child.fail(aftermath);
    this.#abort?.abort(aftermath);
  }

  cancel(): void {
    if (this.isOpen) this.fail(cancelled(`${this.label} was cancelled`));
  }
}

function tooLate(label: string, timeoutMs: number, key?: string): TenonError {
  const message = `${label} did not finish within ${timeoutMs} ms${key ? ` (${key})` : ""}`;
  return brokerError("DEADLINE_EXCEEDED", message);
}
