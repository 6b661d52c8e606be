import { create, fromJsonString, toJsonString } from "@bufbuild/protobuf";
import { type Timestamp, timestampFromMs } from "@bufbuild/protobuf/wkt";
import { type Operation, OperationSchema } from "#gen/operations";
import { FailureSchema, type Progress, ProgressSchema } from "#gen/tools";
import { type TenonError, toFailure } from "#sdk/errors";
import type { Caller } from "../../policy/access/caller.js";
import type { Reads } from "../../policy/access/read-set.js";
import { fromColumn } from "../../store/rows.js";

export const UNFINISHED_STATES = ["queued", "running"] as const;
export const STATES = [...UNFINISHED_STATES, "succeeded", "failed", "cancelled"] as const;

/** PostgreSQL's driver gives a bigint as text. */
type Time = number | string;

/** What of a Caller has no column of its own. Permissions are not stored: each attempt looks them up. */
export interface StoredCaller
  extends Pick<Caller, "senderId" | "onBehalfOf" | "stackIds" | "depth" | "firing" | "callId"> {
  /** What a confined owner was lent for this work. */
  readonly lent: readonly string[] | undefined;
  /** What went into its input and, once it has ended, into its output. */
  readonly reads: Reads | undefined;
}

/** A row of the table "operations". */
export interface Row {
  readonly id: string;
  readonly kind: string;
  readonly name: string;
  readonly state: (typeof STATES)[number];
  readonly owner: string;
  /** Whose queue it counts against, if not its owner's. */
  readonly charged_to: string | null;
  /** A SecretUse as JSON, for a step of a workflow that has secrets. */
  readonly secrets: string | null;
  /** The client token that it was queued with, whose rights it has. */
  readonly token_id: string | null;
  /** A StoredCaller as JSON. A row from before the column was added has only a depth, or nothing. */
  readonly caller: string | null;
  readonly stack: string | null;
  readonly parent_id: string | null;
  readonly key: string | null;
  readonly priority: number;
  readonly attempts: number;
  /** Which of several brokers began the last attempt. */
  readonly broker: number | null;
  /** At how many crashes in a row it was running. */
  readonly crashes: number;
  /** It has waited for an approval. */
  readonly was_held: boolean | number;
  readonly parked: boolean | number;
  readonly retries_left: number;
  readonly repeatable: boolean | number;
  readonly timeout_ms: number | null;
  readonly thinking_mode: string | null;
  /** The trace context of the request that queued it. */
  readonly traceparent: string | null;
  readonly workflow_state_hash: string | null;
  readonly input_bytes: number;
  /** The size of the workflow state that its tool is given. */
  readonly state_bytes: number;
  readonly created_at: Time;
  readonly due_at: Time;
  readonly started_at: Time | null;
  readonly ended_at: Time | null;
  readonly progress: string | null;
  readonly failure: string | null;
  /** These two are read only where they are needed. */
  readonly input?: string;
  readonly output?: string | null;
}

export const SMALL_COLUMNS: readonly (keyof Row)[] = [
  "id",
  "kind",
  "name",
  "state",
  "owner",
  "charged_to",
  "secrets",
  "token_id",
  "caller",
  "stack",
  "parent_id",
  "key",
  "priority",
  "attempts",
  "broker",
  "crashes",
  "was_held",
  "parked",
  "retries_left",
  "repeatable",
  "timeout_ms",
  "thinking_mode",
  "traceparent",
  "workflow_state_hash",
  "input_bytes",
  "state_bytes",
  "created_at",
  "due_at",
  "started_at",
  "ended_at",
  "progress",
  "failure",
];

export function hasEnded({ state }: { readonly state: string }): boolean {
  return state !== "queued" && state !== "running";
}

export function payerOf({ owner, charged_to }: Row): string {
  return charged_to ?? owner;
}

export function storedCallerOf(row: Row): Partial<StoredCaller> {
  return JSON.parse(row.caller ?? "{}");
}

/** Among equal priorities, the earliest goes first. A child has its parent's time until it is retried. */
export function queuedAt({ created_at, due_at }: Row): number {
  return Math.min(Number(created_at), Number(due_at));
}

export function toOperation(row: Row): Operation {
  return create(OperationSchema, {
    id: row.id,
    kind: row.kind,
    name: fromColumn(row.name),
    state: row.state,
    owner: row.owner,
    stackId: row.stack ?? undefined,
    priority: row.priority,
    attempts: row.attempts,
    inputJson: row.input ?? "",
    outputJson: row.output ?? "",
    failure: row.failure === null ? undefined : fromJsonString(FailureSchema, row.failure),
    progress: row.progress === null ? undefined : fromJsonString(ProgressSchema, row.progress),
    parentId: row.parent_id ?? undefined,
    key: row.key === null ? undefined : fromColumn(row.key),
    createdAt: timestampOf(row.created_at),
    startedAt: timestampOf(row.started_at),
    endedAt: timestampOf(row.ended_at),
  });
}

export function failureColumn(error: TenonError): string {
  return toJsonString(FailureSchema, toFailure(error));
}

export function progressColumn(progress: Progress | undefined): string | null {
  return progress ? toJsonString(ProgressSchema, progress) : null;
}

function timestampOf(time: Time | null): Timestamp | undefined {
  return time === null ? undefined : timestampFromMs(Number(time));
}
