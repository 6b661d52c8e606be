import { setImmediate as nextTurn } from "node:timers/promises";
import type { TenonError } from "#sdk/errors";
import { asBrokerError, tooLarge } from "../../base/errors.js";
import type { Step } from "./definition.js";
import { inContext } from "./errors.js";
import { DEFAULT_CONCURRENCY } from "./format.js";

const COUNT_INTERVAL_MS = 100;
/** What it takes to keep an item besides its text, and one that is under way. */
const ITEM_OVERHEAD_BYTES = 32;
const WORKER_BYTES = 1024;

interface Loop {
  /** Gives the item's output JSON. */
  call(itemJson: string, index: number): Promise<string>;
  /** Hears, now and then and at the end, how many items have ended. It throws if the run is over. */
  count(ended: number): Promise<void>;
  readonly maxBytes: number;
}

/** The memory that a loop takes before any item has given an output. */
export function bytesToLoop(step: Step, items: readonly string[]): number {
  return items.reduce(
    (bytes, item) => bytes + item.length + ITEM_OVERHEAD_BYTES,
    workersOf(step, items) * WORKER_BYTES,
  );
}

function workersOf({ entry }: Step, items: readonly string[]): number {
  return Math.min(entry.concurrency ?? DEFAULT_CONCURRENCY, items.length);
}

/**
 * The items' outputs as a JSON list, in order. With `continue_on_error` a failed item is `{error}`
 * there. Without, no more items start, and the failure is thrown once those under way have ended.
 */
export async function forEach(
  step: Step,
  items: readonly string[],
  { call, count, maxBytes }: Loop,
): Promise<{ outputJson: string; error: TenonError | undefined }> {
  const { entry } = step;
  const outputs = new Array<string>(items.length);
  const pending = items.entries();
  let first: { index: number; error: TenonError } | undefined;
  let ended = 0;
  let bytes = 0;
  let countedAt = performance.now();

  const outputOf = async (item: string, index: number): Promise<string> => {
    try {
      return await call(item, index);
    } catch (thrown) {
      const error = asBrokerError(thrown);
      if (index < (first?.index ?? Infinity)) first = { index, error: inContext(`item ${index}`, error) };
      // An item that fails before its call has waited for nothing, and 100,000 of them would hold up everyone.
      await nextTurn();
      return JSON.stringify({ error: error.message });
    }
  };
  const work = async (): Promise<void> => {
    for (const [index, item] of pending) {
      if (bytes > maxBytes || (first && !entry.continue_on_error)) return;
      const output = await outputOf(item, index);
      bytes += Buffer.byteLength(output) + 1;
      if (bytes <= maxBytes) outputs[index] = output;
      ended++;
      if (performance.now() - countedAt < COUNT_INTERVAL_MS) continue;
      countedAt = performance.now();
      await count(ended);
    }
  };

  await Promise.all(Array.from({ length: workersOf(step, items) }, work));
  await count(ended);
  if (first && !entry.continue_on_error) throw first.error;
  if (bytes > maxBytes) {
    throw tooLarge(`Its items' outputs have more than ${maxBytes} bytes (limits.max_payload_bytes)`);
  }
  return { outputJson: `[${outputs.join(",")}]`, error: first?.error };
}
