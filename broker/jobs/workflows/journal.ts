import { create } from "@bufbuild/protobuf";
import { type WorkflowStep, WorkflowStepSchema } from "#gen/workflows";
import { retryDuringOutage } from "../../store/outage.js";
import type { Store } from "../../store/store.js";
import type { RunningOperation } from "../operations/operations.js";
import type { Definition, Step } from "./definition.js";
import { hasEnded, putSteps, readRecords, type StepRecord } from "./step-table.js";

/** The stored state of one run's steps. A resumed run takes its ended steps from here. */
export class Journal {
  readonly #store: Store;
  readonly #run: RunningOperation;
  readonly #records: StepRecord[];

  private constructor(store: Store, run: RunningOperation, records: StepRecord[]) {
    this.#store = store;
    this.#run = run;
    this.#records = records;
  }

  static async open(store: Store, run: RunningOperation, { steps }: Definition): Promise<Journal> {
    const stored = await store.read((db) => readRecords(db, run.id), run.caller);
    for (const { outputJson = "" } of stored) run.memory.add(outputJson.length);
    if (stored.length > 0) return new Journal(store, run, stored);
    const records = [...steps.values()].map(({ id, position, entry }) => ({
      runId: run.id,
      position,
      step: create(WorkflowStepSchema, { id, tool: entry.tool, state: "waiting" }),
    }));
    await store.write(
      (db) =>
        putSteps(
          db,
          records.map((record) => ({ ...record, attempt: run.attempt })),
        ),
      { owner: run.caller.principal.id, lane: "frees a slot", bytes: 0 },
    );
    return new Journal(store, run, records);
  }

  get({ id, position }: Step): StepRecord {
    const record = this.#records[position];
    if (!record) throw new Error(`The run ${this.#run.id} has no record of its step ${id}`);
    return record;
  }

  /** Stores the change, and then reports it as the run's progress. */
  async update(
    step: Step,
    change: Partial<WorkflowStep>,
    { outputJson, reads }: Pick<StepRecord, "outputJson" | "reads"> = {},
  ): Promise<void> {
    // What a shutdown does to a step is not its outcome.
    this.#run.signal.throwIfAborted();
    // A run keeps its steps' outputs until it ends, and cannot wait for room that only its end would free.
    if (outputJson) this.#run.memory.addOrRefuse(outputJson.length, { mayHaveRun: true });
    const before = this.get(step);
    const record = { ...before, step: { ...before.step, ...change }, outputJson, reads };
    this.#records[step.position] = record;
    const cost = { owner: this.#run.caller.principal.id, bytes: outputJson?.length ?? 0 };
    // A write that is repeated takes the step as it is by then.
    await retryDuringOutage(this.#run.signal, () =>
      this.#store.writeBatched(putSteps, { ...this.get(step), attempt: this.#run.attempt }, cost),
    );
    const { state, items, itemsEnded } = record.step;
    const count = items === undefined ? "" : ` (${itemsEnded}/${items})`;
    const ended = this.#records.filter(({ step }) => hasEnded(step)).length;
    this.#run.progress(ended, this.#records.length, `${step.id} ${state}${count}`);
  }
}
