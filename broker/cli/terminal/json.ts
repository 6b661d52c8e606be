import { type DescMessage, type MessageShape, toJson } from "@bufbuild/protobuf";
import { Option } from "commander";
import { parseExact, stringifyExact } from "../../base/json/exact.js";
import { isObject } from "../../base/json/values.js";
import { print, printableJson } from "./output.js";

export interface JsonOption {
  readonly json?: boolean;
}

export function jsonOption(): Option {
  return new Option("--json", "print JSON");
}

export function formatJson(value: unknown): string {
  return printableJson(stringifyExact(value, 2));
}

export function printJson(value: unknown): Promise<void> {
  return print(formatJson(value));
}

/** Indents JSON text for a terminal. A pipe gets it as it came. */
export function printJsonText(json: string): Promise<void> {
  if (process.stdout.isTTY) return printJson(parseExact(json));
  return print(printableJson(json).trim());
}

export function printMessage<Desc extends DescMessage>(
  schema: Desc,
  message: MessageShape<Desc>,
): Promise<void> {
  return printJson(messageToValue(schema, message));
}

export function printMessages<Desc extends DescMessage>(
  schema: Desc,
  messages: readonly MessageShape<Desc>[],
): Promise<void> {
  return printJson(messages.map((message) => messageToValue(schema, message)));
}

function messageToValue<Desc extends DescMessage>(schema: Desc, message: MessageShape<Desc>): unknown {
  return expand(schema, toJson(schema, message, { useProtoFieldName: true, alwaysEmitImplicit: true }));
}

/** Turns each field `x_json`, which holds JSON text, into `x`, which holds the value, or null for no text. */
function expand(schema: DescMessage, json: unknown): unknown {
  if (Array.isArray(json)) return json.map((item) => expand(schema, item));
  if (!isObject(json)) return json;
  const entries = Object.entries(json).map(([name, value]) => {
    const field = schema.fields.find((field) => field.name === name);
    if (field?.message && field.fieldKind !== "map") return [name, expand(field.message, value)];
    if (!field || !name.endsWith("_json")) return [name, value];
    const shortName = name.slice(0, -"_json".length);
    if (Array.isArray(value)) return [shortName, value.map((text) => parseExact(text || "{}"))];
    return typeof value === "string" ? [shortName, value ? parseExact(value) : null] : [name, value];
  });
  return Object.fromEntries(entries);
}
