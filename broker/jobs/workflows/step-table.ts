import { fromJsonString, toJsonString } from "@bufbuild/protobuf";
import type { Knex } from "knex";
import { type WorkflowStep, WorkflowStepSchema } from "#gen/workflows";
import type { Reads } from "../../policy/access/read-set.js";
import { chunks } from "../../store/rows.js";
import { pack, unpack } from "../operations/pieces.js";

const TABLE = "workflow_steps";

export interface StepRecord {
  readonly runId: string;
  readonly position: number;
  readonly step: WorkflowStep;
  /** Absent until it has ended, and after that if its dependents may not run. */
  readonly outputJson?: string | undefined;
  /** What went into its outcome, once it has ended. */
  readonly reads?: Reads | undefined;
}

export function hasEnded({ state }: WorkflowStep): boolean {
  return state !== "waiting" && state !== "running";
}

/** Of several records of one step, the last stands. Those of a run's earlier attempts are dropped. */
export async function putSteps(
  db: Knex,
  records: readonly (StepRecord & { attempt: number })[],
): Promise<undefined[]> {
  const runIds = [...new Set(records.map(({ runId }) => runId))];
  const runs = await db("operations").whereIn("id", runIds).select("id", "attempts");
  const attempts = new Map<string, number>(runs.map((run) => [run.id, run.attempts]));
  const current = records.filter(({ runId, attempt }) => attempts.get(runId) === attempt);
  const latest = new Map(current.map((record) => [`${record.runId} ${record.position}`, record]));
  const rows: object[] = [];
  for (const { runId, position, step, outputJson, reads } of latest.values()) {
    const output = outputJson === undefined ? null : await pack(db, runId, outputJson);
    rows.push({
      run_id: runId,
      position,
      step: toJsonString(WorkflowStepSchema, step),
      output,
      reads: reads ? JSON.stringify(reads) : null,
    });
  }
  for (const chunk of chunks(rows)) await db(TABLE).insert(chunk).onConflict(["run_id", "position"]).merge();
  return records.map(() => undefined);
}

export async function readSteps(db: Knex, runId: string): Promise<WorkflowStep[]> {
  const texts: string[] = await db(TABLE).where({ run_id: runId }).orderBy("position").pluck("step");
  return texts.map((text) => fromJsonString(WorkflowStepSchema, text));
}

export async function readRecords(db: Knex, runId: string): Promise<StepRecord[]> {
  const rows = await db(TABLE).where({ run_id: runId }).orderBy("position");
  for (const row of rows) row.output &&= await unpack(db, row.output);
  return rows.map(({ position, step, output, reads }) => ({
    runId,
    position,
    step: fromJsonString(WorkflowStepSchema, step),
    outputJson: output ?? undefined,
    reads: reads ? JSON.parse(reads) : undefined,
  }));
}
