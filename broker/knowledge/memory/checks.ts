import type {
  ConfirmMemoriesRequest,
  ForgetMemoriesRequest,
  GetGoalsRequest,
  GetRelationshipsRequest,
  ListMemoriesRequest,
  MemoryRecord,
  SearchMemoriesRequest,
  SettleDisputeRequest,
} from "#gen/memory";
import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { MEMORY_KINDS, SOURCE_PATTERN, SOURCE_RULE } from "../../base/names.js";
import {
  type FieldSchema,
  fieldChecker,
  LABEL,
  PAGE_TOKEN,
  REQUIRED_LABEL,
  range,
} from "../../base/schemas/fields.js";
import { TIMESTAMP, timestampField } from "../search/filter.js";
import { QUERY_FIELDS } from "../search/ranker.js";
import { GOAL_PRIORITIES, recordBytes } from "./records.js";

const MAX_RECORDS = 1000;
const MAX_RECORD_BYTES = 1024 * 1024;
const MAX_REQUEST_BYTES = 16 * 1024 * 1024;

const TEXT: FieldSchema = { notBlank: true };
const LABELS = { maxItems: 1000, items: LABEL };
const KIND = { enum: MEMORY_KINDS };
const GOAL_STATUS = { enum: ["active", "paused", "completed"] };
/** A bare name would match nothing, and look as if that plugin had written nothing. */
export const SOURCE = { pattern: SOURCE_PATTERN.source, message: `must be ${SOURCE_RULE}` };

const RECORD = {
  kind: KIND,
  episode: { properties: { objective: TEXT } },
  belief: { properties: { statement: TEXT, beliefType: LABEL, confidence: range(0, 1) } },
  value: { properties: { name: TEXT, statement: TEXT, priority: range(0, 100) } },
  goal: {
    properties: { title: TEXT, goalType: LABEL, priority: { enum: GOAL_PRIORITIES }, status: GOAL_STATUS },
  },
  note: { properties: { content: TEXT, noteType: LABEL } },
  relationship: {
    properties: {
      otherEntityId: REQUIRED_LABEL,
      trustLevel: range(0, 1),
      interactionType: LABEL,
      entityType: LABEL,
    },
  },
  raw: { properties: { content: TEXT } },
  context: LABEL,
  tags: LABELS,
  derivedFrom: LABELS,
  thread: REQUIRED_LABEL,
  occurredAt: TIMESTAMP,
  supersedes: { maxItems: 100, items: LABEL },
};

const checkWrite = fieldChecker<{ records: object[] }>({ records: { items: { properties: RECORD } } });

export const checkSearch = fieldChecker<SearchMemoriesRequest>({
  ...QUERY_FIELDS,
  recordTypes: { items: KIND },
});
export const checkList = fieldChecker<ListMemoriesRequest>({
  recordTypes: { items: KIND },
  source: SOURCE,
  tag: LABEL,
  pageToken: PAGE_TOKEN,
});
export const checkGoals = fieldChecker<GetGoalsRequest>({ status: GOAL_STATUS, pageToken: PAGE_TOKEN });
export const checkRelationships = fieldChecker<GetRelationshipsRequest>({
  minTrust: range(0, 1),
  pageToken: PAGE_TOKEN,
});
export const checkForget = fieldChecker<ForgetMemoriesRequest>({ ids: { maxItems: 1000 }, source: SOURCE });

export const checkSettle = fieldChecker<SettleDisputeRequest>({ decision: { enum: ["accept", "reject"] } });
export const checkConfirm = fieldChecker<ConfirmMemoriesRequest>({ ids: { minItems: 1, maxItems: 1000 } });

/** Throws unless every record may be stored, and returns their size in bytes. */
export function checkRecords(records: readonly MemoryRecord[]): number {
  if (records.length > MAX_RECORDS)
    throw memoryTooLarge("The request", records.length, MAX_RECORDS, "records");
  let total = 0;
  for (const [index, record] of records.entries()) {
    const bytes = recordBytes(record);
    if (bytes > MAX_RECORD_BYTES) throw memoryTooLarge(`/records/${index}`, bytes, MAX_RECORD_BYTES);
    total += bytes;
  }
  if (total > MAX_REQUEST_BYTES) throw memoryTooLarge("The request", total, MAX_REQUEST_BYTES);
  const index = records.findIndex((it) => it.kind.case === "relationship" && it.supersedes.length > 0);
  checkWrite(
    { records: records.map(withKindAsField) },
    index < 0 ? undefined : { [`records/${index}/supersedes`]: "must be empty for a relationship" },
  );
  return total;
}

export function memoryTooLarge(what: string, size: number, limit: number, unit = "bytes"): TenonError {
  return brokerError("MEMORY_TOO_LARGE", `${what} has ${size} ${unit}, and the limit is ${limit}`);
}

/** Lays out the oneof as the proto does, so that a violation's path names the kind. */
function withKindAsField(record: MemoryRecord): object {
  const { case: kind = "", value } = record.kind;
  const { context, tags, derivedFrom, thread, supersedes } = record;
  const occurredAt = timestampField(record.occurredAt);
  return { context, tags, derivedFrom, thread, supersedes, occurredAt, kind, [kind]: value };
}
