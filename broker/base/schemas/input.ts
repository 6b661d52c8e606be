import { messageOf, type Violation } from "#sdk/errors";
import { parseJson } from "#sdk/json-parse";
import { brokerError } from "../errors.js";
import { countKeys, findRepeatedKey, type Scan, scanJson } from "../json/scan.js";
import { isObject, toPointer } from "../json/values.js";
import { quoteKey, typeOf, violation } from "./violations.js";

/** A JSON object that every parser would read alike. */
export interface Input {
  readonly json: string;
  readonly value: unknown;
  readonly scan: Scan;
}

export function readInput(json: string, maxDepth: number): Input | Violation[] {
  const scan = scanJson(json);
  if (scan.depth > maxDepth) {
    throw brokerError(
      "JSON_TOO_DEEP",
      `the JSON is nested ${scan.depth} deep, past the limit of ${maxDepth} (limits.max_json_depth)`,
    );
  }
  let value: unknown;
  try {
    value = parseJson(json);
  } catch (error) {
    return [violation("", `not valid JSON: ${locate(json, messageOf(error))}`)];
  }
  if (!isObject(value)) return [violation("", `must be a JSON object, not ${typeOf(value)}`)];
  const repeated = scan.keyCount > 1 && countKeys(value) !== scan.keyCount && findRepeatedKey(json);
  if (repeated) return [violation(toPointer(repeated), `the key ${quoteKey(repeated.at(-1))} is repeated`)];
  return { json, value, scan };
}

/** V8 gives a position or quotes the text around the fault, except when the text ends early. */
function locate(json: string, message: string): string {
  return message.startsWith("Unexpected end") ? `${message} at position ${json.length}` : message;
}
