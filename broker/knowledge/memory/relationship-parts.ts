import { create, fromJson, type JsonObject, type JsonValue, toJson } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { type Memory, type MemoryRecord, MemoryRecordSchema, MemorySchema } from "#gen/memory";
import type { Entry } from "./memory-table.js";
import { fillDefaults } from "./records.js";

/**
 * All that one source has said of one relationship. A reader merges the parts whose sources it
 * trusts, and so sees what there would be had the others never written.
 */
export interface Part {
  readonly id: string;
  readonly source: string;
  readonly interactions: number;
  readonly firstRevision: number;
  readonly createdAtMs: number;
  readonly updatedAtMs: number;
  /** The source's last value for each field, by its JSON name, and the revision that set it. */
  readonly fields: Readonly<Record<string, readonly [revision: number, value: JsonValue]>>;
}

/** Revisions count the changes to a relationship by all its sources. */
export function lastRevision(parts: readonly Part[]): number {
  return parts.reduce((last, { fields }) => Math.max(last, fields.otherEntityId?.[0] ?? 0), 0);
}

/** The part after one more write by its source. */
export function withChange(part: Part | undefined, change: Entry, revision: number): Part {
  const { relationship, ...common } = toJson(MemoryRecordSchema, change.record) as JsonObject;
  const fields = { ...part?.fields };
  for (const [name, value] of Object.entries({ ...common, ...(relationship as JsonObject) })) {
    fields[name] = [revision, value];
  }
  return {
    id: change.id,
    source: change.source,
    interactions: (part?.interactions ?? 0) + 1,
    firstRevision: part?.firstRevision ?? revision,
    createdAtMs: part?.createdAtMs ?? change.createdAtMs,
    updatedAtMs: change.createdAtMs,
    fields,
  };
}

/** Each field as it was last given. */
export function mergedRecord(parts: readonly Part[]): MemoryRecord {
  const oldestFirst = parts.flatMap(({ fields }) => Object.entries(fields)).sort(([, [a]], [, [b]]) => a - b);
  const latest = Object.fromEntries(oldestFirst.map(([name, [, value]]) => [name, value]));
  const { tags = null, context = null, derivedFrom = null, ...relationship } = latest;
  const record = fromJson(MemoryRecordSchema, { relationship, tags, context, derivedFrom });
  fillDefaults(record);
  return record;
}

export function mergedMemory(parts: readonly Part[]): Memory {
  const byAge = parts.toSorted((a, b) => a.firstRevision - b.firstRevision);
  const [first] = byAge;
  return create(MemorySchema, {
    id: first?.id,
    source: first?.source,
    createdAt: first && timestampFromMs(first.createdAtMs),
    updatedAt: timestampFromMs(Math.max(...parts.map((part) => part.updatedAtMs))),
    record: mergedRecord(parts),
    interactionCount: parts.reduce((sum, part) => sum + part.interactions, 0),
    contributors: byAge.map((part) => part.source),
  });
}
