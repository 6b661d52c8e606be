import { tooLarge } from "../../base/errors.js";
import { parseExact, rawObject, stringifyExact } from "../../base/json/exact.js";
import { isObject, type JsonObject, setOwn, valueAt } from "../../base/json/values.js";
import { OVER_BUDGET } from "../../base/step-budget.js";
import type { WorkerPool } from "../../base/workers/pool.js";
import { allowanceForLength, type Task } from "../../base/workers/task.js";
import { CALL_TOOL } from "./names.js";

interface SplitBody {
  /** The body, with only a few of each call's arguments. */
  readonly envelopeJson: string;
  /** The arguments of each call, in full. */
  readonly inputs: readonly string[];
}

const MAX_ENVELOPE_LENGTH = 512 * 1024;
/** A client may repeat arguments in headers, and the SDK compares the two. No more than this fit in headers. */
const MAX_SHOWN_LENGTH = 32 * 1024;

/** Parses JSON-RPC messages. Where that is costly, the arguments of calls stay text, for `stringifyExact`. */
export async function parseBody(text: string, workers: WorkerPool, owner: string): Promise<unknown> {
  const whole = workers.inline(parseExact, text, owner);
  if (whole !== OVER_BUDGET) return whole;
  const { envelopeJson, inputs } = await workers.run(SPLIT_BODY, text, { owner });
  const body = parseExact(envelopeJson);
  for (const [index, params] of callsIn(body).entries()) {
    params.arguments = rawObject(inputs[index] ?? "{}", params.arguments);
  }
  return body;
}

export const SPLIT_BODY: Task<string, SplitBody> = {
  at: ["api/mcp/large-bodies", "SPLIT_BODY"],
  run(text) {
    const body = parseExact(text);
    const calls = callsIn(body);
    const inputs = calls.map((params) => stringifyExact(params.arguments));
    for (const params of calls)
      params.arguments = shownPart(params.arguments, MAX_SHOWN_LENGTH / calls.length);
    const envelopeJson = stringifyExact(body);
    if (envelopeJson.length <= MAX_ENVELOPE_LENGTH) return { envelopeJson, inputs };
    throw tooLarge(
      `The body has more than ${MAX_ENVELOPE_LENGTH} characters besides the arguments of its calls`,
    );
  },
  allowance: (text) => 1 + allowanceForLength(text.length),
  overLimit(limit) {
    throw tooLarge(`The body could not be read within ${limit}`);
  },
};

function callsIn(body: unknown): { arguments: JsonObject }[] {
  return [body]
    .flat()
    .filter((message) => valueAt(message, ["method"]) === "tools/call")
    .map((message) => valueAt(message, ["params"]))
    .map((params) => (wrapsCall(params) ? valueAt(params, ["arguments"]) : params))
    .filter((params): params is { arguments: JsonObject } => isObject(valueAt(params, ["arguments"])));
}

function wrapsCall(params: unknown): boolean {
  return valueAt(params, ["name"]) === CALL_TOOL && isObject(valueAt(params, ["arguments", "arguments"]));
}

/** As many of the arguments as fit, outer ones first. Lists are left out, since no header can name their items. */
function shownPart(input: JsonObject, maxLength: number): JsonObject {
  const shown: JsonObject = {};
  const pending: [from: JsonObject, to: JsonObject][] = [[input, shown]];
  let room = maxLength;
  for (const [from, to] of pending) {
    for (const key of Object.keys(from)) {
      const value = from[key];
      if (Array.isArray(value)) continue;
      const length = key.length + 8 + (isObject(value) ? 0 : String(value).length);
      if (length > room) continue;
      room -= length;
      const members: JsonObject = {};
      if (isObject(value)) pending.push([value, members]);
      setOwn(to, key, isObject(value) ? members : value);
    }
  }
  return shown;
}
