// A call on its way through admission.
import type { Payload } from "#gen/tools";
import type { Limits } from "../base/config/limits.js";
import { brokerError, invalidRequest } from "../base/errors.js";
import type { Json } from "../base/json/binary.js";
import type { TaskOwner } from "../base/workers/pool.js";
import type { Caller } from "../policy/access/caller.js";
import type { Settled } from "../policy/approvals/approvals.js";
import type { RuledCall, Verdict } from "../policy/rules/rules.js";
import type { Entrance } from "./call-monitor.js";
import { callDepth, type OpenCall } from "./open-call.js";
import type { Tool } from "./tool.js";

export interface CallRequest {
  readonly tool: string;
  readonly inputJson: string;
  /** Stands in for `inputJson`. */
  readonly input?: Payload | undefined;
  /** The caller has a use for binary values, so the plugin is asked for them. */
  readonly acceptsBinary?: boolean;
  readonly stackId?: string | undefined;
  readonly timeoutMs?: number | undefined;
  readonly thinkingMode?: string | undefined;
  readonly workflowStateJson?: string | undefined;
  /** It is an operation that has waited for an approval. */
  readonly wasHeld?: boolean;
  /** What `decodeInput` gives has a workflow's secrets, and must be neither stored nor shown. */
  readonly hasSecrets?: boolean;
  /** Stands in for `inputJson`, where only the tool's schema tells what the input's bytes mean. */
  decodeInput?(tool: Tool, owner: TaskOwner): string | Promise<string>;
}

export type Hold = Promise<void> | undefined;

export class Entry implements RuledCall, Entrance {
  /** As the plugin gets it, once it has been checked. */
  input: Json = "";
  /** Settles when admission lets go of the call, if it holds it. */
  hold: Hold;
  verdict: Verdict | undefined;
  approval: Settled | undefined;
  call: OpenCall | undefined;
  /** Made on first use, since few calls are held and it is costly. */
  #abort: AbortController | undefined;
  #isAbandoned = false;

  constructor(
    readonly owner: string,
    readonly request: CallRequest,
  ) {}

  get inputJson(): string {
    return String(this.input);
  }

  get wasHeld(): boolean | undefined {
    return this.request.wasHeld;
  }

  get hasSecrets(): boolean {
    return this.request.hasSecrets ?? false;
  }

  get shownInput(): string {
    return this.hasSecrets ? this.request.inputJson : this.inputJson;
  }

  get signal(): AbortSignal {
    this.#abort ??= new AbortController();
    if (this.#isAbandoned) this.#abort.abort();
    return this.#abort.signal;
  }

  /** Takes the checked input, and holds the call if that is yet to come. */
  accept(checked: Json | Promise<Json>): Hold {
    if (checked instanceof Promise) return checked.then((input) => this.accept(input));
    this.input = checked;
    return undefined;
  }

  /** Stops the wait for a thread or a person. Whoever calls this has told the caller why. */
  abandon(): void {
    this.#isAbandoned = true;
    this.hold?.catch(() => {});
    this.#abort?.abort();
  }
}

export function checkEnvelope(
  { thinkingMode = "" }: CallRequest,
  caller: Caller,
  { maxCallDepth }: Limits,
): void {
  if (callDepth(caller) >= maxCallDepth) {
    const message = `Tools may call tools ${maxCallDepth} deep, and no deeper (limits.max_call_depth)`;
    throw brokerError("CALLS_TOO_DEEP", message);
  }
  if (thinkingMode.length > 64 || caller.traceparent.length > 64) {
    throw invalidRequest("thinking_mode and traceparent have at most 64 characters each");
  }
}
