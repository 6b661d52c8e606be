import { fromJsonString, toBinary, toJsonString } from "@bufbuild/protobuf";
import { type MemoryRecord, MemoryRecordSchema } from "#gen/memory";
import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { FieldChecks } from "../../base/field-checks.js";
import { MEMORY_KINDS } from "../../base/names.js";

export const GOAL_STATUSES = ["active", "paused", "completed"] as const;
const GOAL_PRIORITIES: readonly string[] = ["low", "medium", "high"];

const MAX_RECORDS = 1000;
const MAX_LIST_ITEMS = 1000;
const MAX_RECORD_BYTES = 1024 * 1024;
const MAX_REQUEST_BYTES = 16 * 1024 * 1024;

/** Throws unless every record may be stored. */
export function checkRecords(records: readonly MemoryRecord[]): void {
  if (records.length > MAX_RECORDS) throw tooLarge("The request", records.length, MAX_RECORDS, "records");
  const checks = new FieldChecks("/records");
  let requestBytes = 0;
  for (const [index, record] of records.entries()) {
    checkRecord(record, checks.at(index));
    const bytes = recordBytes(record);
    if (bytes > MAX_RECORD_BYTES) throw tooLarge(`/records/${index}`, bytes, MAX_RECORD_BYTES, "bytes");
    requestBytes += bytes;
  }
  if (requestBytes > MAX_REQUEST_BYTES)
    throw tooLarge("The request", requestBytes, MAX_REQUEST_BYTES, "bytes");
  checks.finish();
}

export function recordBytes(record: MemoryRecord): number {
  return toBinary(MemoryRecordSchema, record).length;
}

export function tooLarge(what: string, size: number, limit: number, unit: string): TenonError {
  return brokerError("MEMORY_TOO_LARGE", `${what} has ${size} ${unit}, and the limit is ${limit}`);
}

function checkRecord({ kind, tags, context, derivedFrom }: MemoryRecord, checks: FieldChecks): void {
  if (kind.case === undefined) checks.fail("kind", `must be one of ${MEMORY_KINDS.join(", ")}`);
  else checkKind(kind, checks.at(kind.case));
  checks.label("context", context);
  for (const [field, labels] of Object.entries({ tags, derived_from: derivedFrom })) {
    if (labels.length > MAX_LIST_ITEMS) {
      checks.fail(field, `has ${labels.length} items, and the limit is ${MAX_LIST_ITEMS}`);
    } else for (const [index, label] of labels.entries()) checks.at(field).label(index, label);
  }
}

function checkKind({ case: kind, value }: MemoryRecord["kind"], checks: FieldChecks): void {
  switch (kind) {
    case "episode":
      checks.required("objective", value.objective);
      break;
    case "belief":
      checks.required("statement", value.statement);
      checks.label("belief_type", value.beliefType);
      checks.range("confidence", value.confidence, 0, 1);
      break;
    case "value":
      checks.required("name", value.name);
      checks.required("statement", value.statement);
      checks.range("priority", value.priority, 0, 100);
      break;
    case "goal":
      checks.required("title", value.title);
      checks.label("goal_type", value.goalType);
      checks.oneOf("priority", value.priority, GOAL_PRIORITIES);
      checks.oneOf("status", value.status, GOAL_STATUSES);
      break;
    case "note":
      checks.required("content", value.content);
      checks.label("note_type", value.noteType);
      break;
    case "relationship":
      checks.required("other_entity_id", value.otherEntityId);
      checks.label("other_entity_id", value.otherEntityId);
      checks.range("trust_level", value.trustLevel, 0, 1);
      checks.label("interaction_type", value.interactionType);
      checks.label("entity_type", value.entityType);
      break;
    case "raw":
      checks.required("content", value.content);
  }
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

/** What orders memories of one kind, where the kind has something better than age. */
export function importanceOf({ kind: { case: kind, value } }: MemoryRecord): number | undefined {
  if (kind === "belief") return value.confidence;
  if (kind === "value") return value.priority;
  return kind === "goal" ? GOAL_PRIORITIES.indexOf(value.priority ?? "") : undefined;
}

export function mainText(record: MemoryRecord): string {
  return textsOf(record).main.filter(Boolean).join(": ");
}

export function searchableText(record: MemoryRecord): string {
  const { main, more = [] } = textsOf(record);
  return [...main, ...more, ...record.tags].join("\n");
}

type Texts = readonly (string | undefined)[];

function textsOf({ kind: { case: kind, value } }: MemoryRecord): { main: Texts; more?: Texts } {
  switch (kind) {
    case "episode":
      return {
        main: [value.objective, value.outcome],
        more: [...value.lessons, ...value.repeat, ...value.avoid],
      };
    case "belief":
      return { main: [value.statement] };
    case "value":
      return { main: [value.name, value.statement] };
    case "goal":
      return { main: [value.title, value.description] };
    case "relationship":
      return { main: [value.otherEntityId, value.notes], more: [value.entityType, value.interactionType] };
    default:
      return { main: [value?.content] };
  }
}

/** The stored form: protobuf's JSON, which holds any Unicode in any database's text. */
export function encodeRecord(record: MemoryRecord): string {
  return toJsonString(MemoryRecordSchema, record);
}

export function decodeRecord(json: string): MemoryRecord {
  return fromJsonString(MemoryRecordSchema, json);
}
