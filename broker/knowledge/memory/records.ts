import { fromJsonString, toBinary, toJsonString } from "@bufbuild/protobuf";
import { type MemoryRecord, MemoryRecordSchema } from "#gen/memory";

export const GOAL_PRIORITIES: readonly string[] = ["low", "medium", "high"];

export function recordBytes(record: MemoryRecord): number {
  return toBinary(MemoryRecordSchema, record).length;
}

/** Changes the record in place. */
export function fillDefaults({ kind: { case: kind, value } }: MemoryRecord): void {
  switch (kind) {
    case "belief":
      value.beliefType ??= "fact";
      value.confidence ??= 0.8;
      break;
    case "value":
      value.priority ??= 50;
      break;
    case "goal":
      value.goalType ??= "task";
      value.priority ??= "medium";
      value.status ??= "active";
      break;
    case "note":
      value.noteType ??= "note";
      break;
    case "relationship":
      value.trustLevel ??= 0.5;
  }
}

/** Returns the value that ranks memories of this kind. The other kinds are ranked by age. */
export function importanceOf({ kind: { case: kind, value } }: MemoryRecord): number | undefined {
  if (kind === "belief") return value.confidence;
  if (kind === "value") return value.priority;
  return kind === "goal" ? GOAL_PRIORITIES.indexOf(value.priority ?? "") : undefined;
}

/** The stored form: protobuf's JSON, which holds any Unicode in any database's text. */
export function encodeRecord(record: MemoryRecord): string {
  return toJsonString(MemoryRecordSchema, record);
}

export function decodeRecord(json: string): MemoryRecord {
  return fromJsonString(MemoryRecordSchema, json);
}
