import { type DescField, fromJson, type JsonObject, ScalarType } from "@bufbuild/protobuf";
import { type MemoryRecord, MemoryRecordSchema } from "#gen/memory";
import { messageOf } from "#sdk/errors";
import { usageError } from "../failure.js";

/** For each kind, the field that the text on the command line goes in. */
export const TEXT_FIELDS = {
  episode: "objective",
  belief: "statement",
  value: "statement",
  goal: "title",
  note: "content",
  relationship: "other_entity_id",
  raw: "content",
} as const;

export type Kind = keyof typeof TEXT_FIELDS;

/** A record from its main text and `name=value` pairs. A list's name is given once for each item. */
export function recordOf(kind: Kind, text: string, pairs: readonly string[]): MemoryRecord {
  const fields =
    MemoryRecordSchema.field[kind].message?.fields.filter(({ name }) => name !== TEXT_FIELDS[kind]) ?? [];
  const json: JsonObject = { [TEXT_FIELDS[kind]]: text };
  for (const pair of pairs) {
    const [, name, value = ""] = /^([^=]*)=(.*)$/s.exec(pair) ?? [];
    const field = fields.find((field) => field.name === name || field.jsonName === name);
    if (!field) {
      const known = fields.map((field) => field.name).join(", ") || "none";
      throw usageError(
        `--field ${pair} is not NAME=VALUE for a field of this kind. A ${kind} memory takes: ${known}`,
      );
    }
    const before = json[field.name];
    if (field.fieldKind === "list") json[field.name] = [...(Array.isArray(before) ? before : []), value];
    else if (before !== undefined) throw usageError(`--field ${field.name} is given twice`);
    else json[field.name] = scalarOf(field, value);
  }
  try {
    return fromJson(MemoryRecordSchema, { [kind]: json });
  } catch (error) {
    throw usageError(messageOf(error));
  }
}

function scalarOf({ name, scalar }: DescField, text: string): string | number {
  if (scalar === ScalarType.STRING) return text;
  const whole = scalar === ScalarType.UINT32;
  if ((whole ? /^\d+$/ : /^(\d+\.?\d*|\.\d+)$/).test(text)) return Number(text);
  throw usageError(`--field ${name} must be a number such as ${whole ? 80 : 0.8}, not "${text}"`);
}
