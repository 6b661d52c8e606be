import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import type { TenonError } from "#sdk/errors";
import { Task, type Waitable } from "../base/deadlock.js";
import { amended, brokerError, callNotOpen, cancelled } from "../base/errors.js";
import { whenAborted } from "../base/waiting.js";
import type { Caller, Parent, ParentCall } from "../policy/access/caller.js";
import { cutShortBy } from "../policy/access/credentials.js";
import { ReadSet } from "../policy/access/read-set.js";
import type { Elicit } from "./elicitation.js";

export interface CallOrigin {
  readonly caller: Caller;
  readonly stackId: string | undefined;
  /** The caller's deadline applies too. */
  readonly timeoutMs: number;
  /** The config key that `timeoutMs` comes from, if it does. */
  readonly timeoutKey?: string | undefined;
  readonly thinkingMode?: string | undefined;
  readonly workflowStateJson?: string | undefined;
}

/** Twelve days. An SDK passes the time left on as a gRPC deadline, which has to fit a timer after rounding. */
const SUSPENDED_MS = 2 ** 30;

const MAX_MEMORY_IDS = 100;

/** A call's id is this and its number, which costs less than a random id each. */
export const SERIES: string = randomBytes(5).toString("hex");
let lastNumber = 0;

/** For a call that was refused before it was opened. */
export function nextCallNumber(): number {
  return ++lastNumber;
}

/** Work that a plugin does for a caller: a tool call, a command or a hook. It ends exactly once. */
export class OpenCall extends Task implements ParentCall {
  readonly number: number = nextCallNumber();
  /** The first of those that were written for it. */
  memoryIds: string[] | undefined;
  /** What is being called, for messages. */
  readonly label: string;
  readonly caller: Caller;
  readonly stackId: string | undefined;
  readonly parent: Parent | undefined;
  readonly operationId: string | undefined;
  /** How many calls it is inside of, counting itself. */
  readonly depth: number;
  /** In epoch milliseconds. */
  deadline: number;
  readonly thinkingMode: string | undefined;
  /** It is the caller's until tracing replaces it with that of the call's own span. */
  traceparent: string;
  readonly workflowStateJson: string;
  /** Whether a plugin has been sent it. */
  sent = false;
  /** Puts a question to its caller, if that is one who can answer. */
  elicit: Elicit | undefined;
  /** Set by whoever has the call at the moment, to hear that it failed elsewhere. */
  onAbandoned: (() => void) | undefined;

  readonly #onFailure: (error: TenonError) => void;
  readonly #origin: CallOrigin;
  #stopFollowingToken: (() => void) | undefined;
  #stopFollowingSuspension: (() => void) | undefined;
  #reads: ReadSet | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** Made on first use, since few calls need one and it is costly. */
  #abort: AbortController | undefined;
  /** What the requests made for it are told once it has failed. */
  #abortReason: TenonError | undefined;

  constructor(label: string, origin: CallOrigin, onFailure: (error: TenonError) => void) {
    super();
    const { caller } = origin;
    const { parent, revoked } = caller;
    if (parent instanceof OpenCall && !parent.isOpen) throw callNotOpen();
    const now = Date.now();
    const timeoutMs = Math.min(origin.timeoutMs, caller.deadline - now);
    if (timeoutMs <= 0) throw tooLate(label, 0);
    this.label = label;
    this.caller = caller;
    this.stackId = origin.stackId;
    this.parent = parent;
    this.operationId = attemptedOperation(caller);
    this.depth = callDepth(caller) + 1;
    this.deadline = now + timeoutMs;
    this.thinkingMode = origin.thinkingMode ?? caller.thinkingMode;
    this.traceparent = caller.traceparent;
    this.workflowStateJson = origin.workflowStateJson ?? "";
    this.#onFailure = onFailure;
    this.#origin = origin;
    const timeoutKey = timeoutMs === origin.timeoutMs ? origin.timeoutKey : undefined;
    this.#timer = setTimeout(() => this.fail(tooLate(label, timeoutMs, timeoutKey)), timeoutMs);
    // Node makes and drops a list of timers for each lone call, but keeps the list of an unreferenced timer.
    if (timeoutKey) this.#timer.unref();
    parent?.beginWait(this, label);
    // A nested call may outlive its parent, and a plugin's Pipeline does not end with a client's token.
    if (revoked && parent instanceof OpenCall)
      this.#stopFollowingToken = whenAborted(revoked, () => this.fail(cutShortBy(revoked)));
  }

  get id(): string {
    return `${SERIES}-${this.number}`;
  }

  /** Nested calls share it, since inputs and outputs carry what one has read to the others. */
  get reads(): ReadSet {
    this.#reads ??= this.caller.reads ?? new ReadSet(this.caller.principal.id);
    return this.#reads;
  }

  wrote(memoryIds: readonly string[]): void {
    this.memoryIds ??= [];
    this.memoryIds.push(...memoryIds.slice(0, MAX_MEMORY_IDS - this.memoryIds.length));
  }

  /** The time that it was given, apart from its caller's deadline. */
  get timeoutMs(): number {
    return this.#origin.timeoutMs;
  }

  get isOpen(): boolean {
    return this.#timer !== undefined;
  }

  /** Aborted when the call fails, for what was asked of the broker on its behalf. */
  get signal(): AbortSignal {
    if (this.#abortReason) return AbortSignal.abort(this.#abortReason);
    this.#abort ??= new AbortController();
    setMaxListeners(0, this.#abort.signal);
    return this.#abort.signal;
  }

  override awaited(): Iterable<Waitable> {
    return this.isOpen ? super.awaited() : [];
  }

  /** Lifts its timeout until the signal is aborted, when the time starts afresh. The caller's own deadline stays. */
  suspendTimeout(suspension: AbortSignal): void {
    if (!this.isOpen) return;
    const { timeoutMs, timeoutKey } = this.#origin;
    this.retime(SUSPENDED_MS, undefined);
    this.#stopFollowingSuspension?.();
    this.#stopFollowingSuspension = whenAborted(suspension, () => this.retime(timeoutMs, timeoutKey));
  }

  /** Gives it so long from now, within its caller's deadline. */
  retime(ownTimeoutMs: number, key: string | undefined): void {
    if (!this.isOpen) return;
    const now = Date.now();
    const timeoutMs = Math.max(1, Math.min(ownTimeoutMs, this.caller.deadline - now));
    const timeoutKey = timeoutMs === ownTimeoutMs ? key : undefined;
    this.deadline = now + timeoutMs;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.fail(tooLate(this.label, timeoutMs, timeoutKey)), timeoutMs);
  }

  /** Ends the call well. Gives false if it had ended already, in which case its result is to be dropped. */
  finish(): boolean {
    if (!this.isOpen) return false;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#stopFollowingToken?.();
    this.#stopFollowingSuspension?.();
    this.parent?.endWait(this);
    return true;
  }

  fail(error: TenonError): void {
    if (!this.finish()) return;
    const failure = amended(error, { mayHaveRun: this.sent });
    // Any other error is for the caller alone to read.
    const mayPassDown = error.reason === "DEADLINE_EXCEEDED" || error.reason === "CANCELLED";
    const abortReason = mayPassDown ? failure : cancelled(`${this.label}, which this was for, has ended`);
    this.#abortReason = abortReason;
    this.#onFailure(failure);
    this.onAbandoned?.();
    for (const child of super.awaited()) if (child instanceof OpenCall) child.fail(abortReason);
    this.#abort?.abort(abortReason);
  }

  cancel(): void {
    if (this.isOpen) this.fail(cancelled(`${this.label} was cancelled`));
  }
}

/** How many open calls the caller's request is inside of. A queued operation starts again from none. */
export function callDepth({ parent }: Caller): number {
  return parent instanceof OpenCall ? parent.depth : 0;
}

/** The operation that a call by this caller is an attempt of. */
export function attemptedOperation({ parent }: Caller): string | undefined {
  return parent instanceof OpenCall ? undefined : parent?.operationId;
}

function tooLate(label: string, timeoutMs: number, key?: string): TenonError {
  return brokerError(
    "DEADLINE_EXCEEDED",
    `${label} did not finish within ${timeoutMs} ms${key ? ` (${key})` : ""}`,
  );
}
