import { parseJson } from "#sdk/json-parse";
import { scanJson } from "../base/json/scan.js";
import { type JsonObject, setOwn } from "../base/json/values.js";
import { allowanceForLength, type Task } from "../base/workers/task.js";

/** A model server's parsed answer, in which each list of numbers is a Float64Array, or what is wrong with it. */
type Body = { readonly body: unknown } | { readonly fault: string } | "not JSON";

/** Copying values back from a thread takes time on the event loop. An answer of 2,048 embeddings has some 8,000. */
const MAX_VALUES = 50_000;

export const PARSE_ANSWER: Task<string, Body> = {
  at: ["models/answer-body", "PARSE_ANSWER"],
  run(text) {
    scanJson(text);
    const root: unknown[] = [];
    try {
      root.push(parseJson(text.replace(/^\uFEFF/, "")));
    } catch {
      return "not JSON";
    }
    const holders: object[] = [root];
    let count = 0;
    for (const holder of holders) {
      for (const key of Array.isArray(holder) ? holder.keys() : Object.keys(holder)) {
        if (++count > MAX_VALUES) return { fault: `an answer of more than ${MAX_VALUES} values` };
        const value = (holder as JsonObject)[key];
        if (isNumbers(value)) setOwn(holder, key, Float64Array.from(value));
        else if (typeof value === "object" && value !== null) holders.push(value);
      }
    }
    return { body: root[0] };
  },
  allowance: (text) => 1 + allowanceForLength(text.length),
  overLimit: (limit) => ({ fault: `an answer that could not be read within ${limit}` }),
};

function isNumbers(value: unknown): value is number[] {
  return Array.isArray(value) && value.length > 0 && value.every((item) => typeof item === "number");
}
