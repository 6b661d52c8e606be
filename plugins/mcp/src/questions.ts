import { AsyncLocalStorage } from "node:async_hooks";
import { EventEmitter, once } from "node:events";
import type { ElicitResult } from "@modelcontextprotocol/client";
import type { ToolContext } from "tenon-sdk";
import { mountsOf } from "./broker.js";

const DECLINED: ElicitResult = { action: "decline" };
/** How long a question waits for the calls that did not ask it to end. */
const ATTRIBUTION_WAIT_MS = 10_000;

export async function askCaller(
  call: ToolContext,
  name: string,
  params: unknown,
  signal = call.signal,
): Promise<ElicitResult> {
  return JSON.parse(await mountsOf(call).elicit(name, JSON.stringify(params), signal));
}

/**
 * Finds the call that a question belongs to, which the 2025 revisions do not say. Over HTTP it may come on the call's
 * own stream. Otherwise its call is the one that is left open, since that one cannot end before it has the answer.
 */
export class Questions {
  readonly #streams = new AsyncLocalStorage<ToolContext>();
  /** The open calls, but for those that wait for an answer. */
  readonly #unblocked = new Set<ToolContext>();
  readonly #open = new Set<ToolContext>();
  readonly #changes = new EventEmitter().setMaxListeners(0);
  #unattributed = 0;

  async during<Result>(
    call: ToolContext,
    hasOwnStream: boolean,
    request: () => Promise<Result>,
  ): Promise<Result> {
    this.#open.add(call);
    this.#unblocked.add(call);
    try {
      return await (hasOwnStream ? this.#streams.run(call, request) : request());
    } finally {
      this.#open.delete(call);
      this.#unblocked.delete(call);
      this.#changes.emit("change");
    }
  }

  async ask(params: unknown, signal: AbortSignal): Promise<ElicitResult> {
    const call = this.#streams.getStore() ?? (await this.#attribute());
    if (!call || !this.#open.has(call)) return DECLINED;
    this.#unblocked.delete(call);
    try {
      return await askCaller(call, "question", params, signal);
    } catch {
      return { action: "cancel" };
    } finally {
      if (this.#open.has(call)) this.#unblocked.add(call);
    }
  }

  /** If the calls cannot be told apart, any will do that has the same caller as all the others. */
  async #attribute(): Promise<ToolContext | undefined> {
    const suspects = [...(this.#unblocked.size > 0 ? this.#unblocked : this.#open)];
    const left = (): ToolContext[] => suspects.filter((call) => this.#open.has(call));
    const signal = AbortSignal.timeout(ATTRIBUTION_WAIT_MS);
    this.#unattributed++;
    this.#changes.emit("change");
    // With as many questions as calls, each of them is waiting for one.
    while (left().length > this.#unattributed && !signal.aborted)
      await once(this.#changes, "change", { signal }).catch(() => {});
    const calls = left();
    // The others that were woken by the same change have yet to count this one.
    setImmediate(() => this.#unattributed--);
    const call = calls.find((each) => this.#unblocked.has(each)) ?? calls[0];
    // A call that was cancelled did not end for having its answer, so the question may well be its own.
    const askers = [...calls, ...suspects.filter((each) => each.signal.aborted)];
    if (!call || askers.some(({ caller }) => caller !== call.caller)) return undefined;
    this.#unblocked.delete(call);
    return call;
  }
}
