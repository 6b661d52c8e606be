import { type JsonObject, type JsonValue, toJson } from "@bufbuild/protobuf";
import { timestampDate } from "@bufbuild/protobuf/wkt";
import { type Memory, MemoryRecordSchema } from "#gen/memory";
import { estimateTokens, MAX_TOKEN_LENGTH } from "./tokens.js";

/** A memory, as much of it as is shown. */
export interface Entry {
  readonly memory: Memory;
  /** Of its last write, in UTC. */
  readonly date: string;
  /** The record's fields by their names in the proto, main text first. */
  readonly fields: JsonObject;
  readonly shortened: boolean;
}

const MIN_TEXT_LENGTH = 16;

/** Writes the memory, cutting its longest texts and lists until it takes at most `maxTokens`. */
export function writeWithin(memory: Memory, maxTokens: number, write: (entry: Entry) => string): string {
  const time = memory.updatedAt ?? memory.createdAt;
  const date = time ? timestampDate(time).toISOString().replace(/T.*/, "") : "";
  const fields = fieldsOf(memory);
  const maxLength = maxTokens * MAX_TOKEN_LENGTH;
  let text = write({ memory, date, fields, shortened: false });
  for (let length = maxLength; length >= MIN_TEXT_LENGTH; length = Math.floor(length * 0.75)) {
    if (text.length <= maxLength && estimateTokens(text) <= maxTokens) break;
    const kept = Object.entries(fields).map(([name, value]) => [name, cut(value, length)]);
    text = write({ memory, date, fields: Object.fromEntries(kept), shortened: true });
  }
  return text;
}

function fieldsOf({ record }: Memory): JsonObject {
  if (!record?.kind.case) return {};
  const json = toJson(MemoryRecordSchema, record, { useProtoFieldName: true }) as JsonObject;
  const { [record.kind.case]: own, derived_from: _derivedFrom, ...common } = json;
  return { ...(own as JsonObject), ...common };
}

function cut(value: JsonValue, length: number): JsonValue {
  if (Array.isArray(value)) return value.slice(0, length / MIN_TEXT_LENGTH).map((item) => cut(item, length));
  if (typeof value !== "string" || value.length <= length) return value;
  // Not between the halves of a surrogate pair.
  return `${value.slice(0, length).replace(/\p{Surrogate}$/u, "")}…`;
}
