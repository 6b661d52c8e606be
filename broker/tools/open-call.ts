import { setMaxListeners } from "node:events";
import { Code, TenonError } from "#sdk/errors";
import type { Principal } from "../access/principal.js";

export interface CallOrigin {
  readonly caller: Principal;
  readonly stackId: string | undefined;
  /** The call that this one is made for. */
  readonly parent?: OpenCall | undefined;
  readonly timeoutMs: number;
  readonly thinkingMode?: string | undefined;
  readonly traceparent?: string | undefined;
}

/** Work that a plugin does for a caller: a tool call, a command or a hook. It ends exactly once. */
export class OpenCall {
  /** What is being called, for messages. */
  readonly label: string;
  readonly caller: Principal;
  readonly stackId: string | undefined;
  readonly parent: OpenCall | undefined;
  readonly depth: number;
  /** In epoch milliseconds. */
  readonly deadline: number;
  readonly thinkingMode: string | undefined;
  readonly traceparent: string;
  /** Whether a plugin has been sent it. */
  sent = false;
  /** Set by whoever has the call at the moment, to hear that it failed elsewhere. */
  onAbandoned: (() => void) | undefined;

  readonly #onFailure: (error: TenonError) => void;
  #timer: NodeJS.Timeout | undefined;
  #children: Set<OpenCall> | undefined;
  /** Made on first use, since few calls need one and it is costly. */
  #abort: AbortController | undefined;

  constructor(label: string, origin: CallOrigin, onFailure: (error: TenonError) => void) {
    const { parent } = origin;
    const now = Date.now();
    const timeoutMs = Math.min(origin.timeoutMs, parent ? parent.deadline - now : Infinity);
    if (timeoutMs <= 0) throw tooLate(label, 0);
    this.label = label;
    this.caller = origin.caller;
    this.stackId = origin.stackId;
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 1;
    this.deadline = now + timeoutMs;
    this.thinkingMode = origin.thinkingMode ?? parent?.thinkingMode;
    this.traceparent = origin.traceparent || (parent?.traceparent ?? "");
    this.#onFailure = onFailure;
    this.#timer = setTimeout(() => this.fail(tooLate(label, timeoutMs)), timeoutMs);
    if (parent) {
      parent.#children ??= new Set();
      parent.#children.add(this);
    }
  }

  get isOpen(): boolean {
    return this.#timer !== undefined;
  }

  /** Aborted when the call fails, for what was asked of the broker on its behalf. Read it while open. */
  get signal(): AbortSignal {
    this.#abort ??= new AbortController();
    setMaxListeners(0, this.#abort.signal);
    return this.#abort.signal;
  }

  /** Ends the call well. False if it had ended already, so that its result is to be dropped. */
  finish(): boolean {
    if (!this.isOpen) return false;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.parent) this.parent.#children?.delete(this);
    return true;
  }

  fail(error: TenonError): void {
    if (!this.finish()) return;
    const { code, message, reason, violations, detailsJson } = error;
    this.#onFailure(
      new TenonError(code, message, { reason, violations, detailsJson, mayHaveRun: this.sent }),
    );
    this.onAbandoned?.();
    if (!this.#abort && !this.#children) return;
    const ended =
      code === Code.DeadlineExceeded ? error : cancelled(`${this.label}, which this was for, has ended`);
    this.#abort?.abort(ended);
    for (const child of this.#children ?? []) child.fail(ended);
  }

  cancel(): void {
    if (this.isOpen) this.fail(cancelled(`${this.label} was cancelled`));
  }
}

function cancelled(message: string): TenonError {
  return new TenonError(Code.Cancelled, message, { reason: "CANCELLED" });
}

function tooLate(label: string, timeoutMs: number): TenonError {
  return new TenonError(Code.DeadlineExceeded, `${label} did not finish within ${timeoutMs} ms`, {
    reason: "DEADLINE_EXCEEDED",
  });
}
