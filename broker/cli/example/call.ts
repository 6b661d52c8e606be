import { isDeepStrictEqual } from "node:util";
import { parseExact, stringifyExact } from "../../base/json/exact.js";
import { isObject } from "../../base/json/values.js";
import { compileSchema, describeViolations } from "../../base/schemas/schema.js";
import { assignKeyValues, parseKeyValues } from "../input/key-values.js";
import { SchemaView } from "../input/schema.js";
import { oneLine, printableJson } from "../printable.js";
import { exampleValue } from "./value.js";

interface ExampleCall {
  /** For a POSIX shell. */
  readonly commandLine: string;
  /** Where the schema asks for more than could be made up. Empty if the call is valid. */
  readonly faults: string;
}

export function exampleCall(toolId: string, schemaJson: string): ExampleCall {
  const input = exampleValue(parseExact(schemaJson || "{}"));
  const inputJson = stringifyExact(input);
  const args = asKeyValues(input, SchemaView.parse(schemaJson)) ?? ["--input", printableJson(inputJson)];
  const checked = compileSchema(schemaJson).check(inputJson, { maxDepth: Infinity, fillDefaults: true });
  return {
    commandLine: ["tenon", "call", toolId, ...args].map(quoted).join(" "),
    faults: typeof checked === "string" ? "" : describeViolations(checked),
  };
}

/** The key=value arguments that `tenon call` would read as exactly this input, if there are any. */
function asKeyValues(input: unknown, schema: SchemaView): string[] | undefined {
  if (!isObject(input)) return undefined;
  const args = Object.entries(input).flatMap(([key, value]) => spell(key, value));
  if (args.some((arg) => !/^\w/.test(arg) || arg !== oneLine(arg))) return undefined;
  try {
    const read = assignKeyValues({}, parseKeyValues(args), schema);
    return isDeepStrictEqual(read, input) ? args : undefined;
  } catch {
    return undefined;
  }
}

function spell(key: string, value: unknown): string[] {
  if (isObject(value) && Object.keys(value).length > 0) {
    return Object.entries(value).flatMap(([inner, member]) => spell(`${key}.${inner}`, member));
  }
  const texts = Array.isArray(value) && value.length > 0 ? value : [value];
  return texts.map((item) => `${key}=${typeof item === "string" ? item : stringifyExact(item)}`);
}

function quoted(word: string): string {
  return /^[\w.,:/@%+=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
