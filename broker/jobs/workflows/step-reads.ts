import { MAX_QUEUED_READ_ITEMS, ReadSet, type Reads } from "../../policy/access/read-set.js";
import type { RunningOperation } from "../operations/operations.js";
import type { Step } from "./definition.js";

/** Follows what is read from step to step, so that a step depends on those that feed it and on no others. */
export class StepReads {
  readonly #run: RunningOperation;
  /** What went into the run's own input. */
  readonly #initial: Reads | undefined;
  readonly #ended = new Map<string, Reads | undefined>();

  constructor(run: RunningOperation) {
    this.#run = run;
    this.#initial = run.caller.reads?.snapshot(MAX_QUEUED_READ_ITEMS);
  }

  /** What goes into a step through its expressions. A step that it only waits for gives it nothing. */
  inputOf({ condition, items, input }: Step): ReadSet {
    const stepIds = [condition, items, input].flatMap((template) => template?.steps ?? []);
    return this.feed(new ReadSet().add(this.#initial), stepIds);
  }

  /** Adds the outputs of these steps. */
  feed(reads: ReadSet, stepIds: readonly string[]): ReadSet {
    for (const id of stepIds) reads.add(this.#ended.get(id));
    const items = stepIds.map((id) => ({ kind: "step", id: `${this.#run.id}/${id}`, source: "" }));
    return reads.add({ sources: [], items });
  }

  /** Whoever is given the run's result may see any step's. */
  end({ id }: Step, reads: Reads | undefined): void {
    this.#ended.set(id, reads);
    this.#run.caller.reads?.add(reads);
  }
}
