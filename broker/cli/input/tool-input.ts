import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { Option } from "commander";
import { messageOf } from "#sdk/errors";
import { stringifyExact } from "../../base/json/exact.js";
import { isObject } from "../../base/json/values.js";
import { usageError } from "../terminal/failure.js";
import { assignKeyValues, parseJson, parseKeyValues } from "./key-values.js";
import { SchemaView, typeOf } from "./schema.js";

export interface InputOption {
  readonly input?: string;
}

export function inputOption(): Option {
  return new Option("--input <json>", "the input as a JSON object, @FILE, or - for stdin").argParser(
    (value, earlier) => {
      if (earlier !== undefined) throw usageError("--input can be given only once");
      return value;
    },
  );
}

/** The JSON text of --input with the key=value arguments merged over it. Only those need the schema. */
export async function readInput(
  args: readonly string[],
  { input = "{}" }: InputOption,
  fetchSchemaJson: () => Promise<string>,
): Promise<string> {
  const values = parseKeyValues(args);
  const path = input === "-" ? input : /^@(.+)/s.exec(input)?.[1];
  const text = path === undefined ? input : await readText(path);
  const source = path === undefined ? "--input" : `The input from ${sourceName(path)}`;
  if (text.trim() === "") throw usageError(`${source} is empty`);
  const base = parseJson(text, source);
  if (!isObject(base)) throw usageError(`${source} must be a JSON object, but its type is ${typeOf(base)}`);
  if (values.size === 0) return text;
  return stringifyExact(assignKeyValues(base, values, SchemaView.parse(await fetchSchemaJson())));
}

/** A file's text without its BOM. The path "-" is stdin. */
export async function readText(path: string): Promise<string> {
  try {
    const bytes = await (path === "-" ? buffer(process.stdin) : readFile(path));
    // Loaded only here, so that a call without a file starts no slower.
    const { decode } = await import("#decode");
    return decode(bytes);
  } catch (error) {
    throw usageError(`Cannot read ${sourceName(path)}: ${messageOf(error)}`);
  }
}

export function sourceName(path: string): string {
  return path === "-" ? "standard input" : path;
}
