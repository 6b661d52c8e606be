import { setTimeout as sleep } from "node:timers/promises";
import type { Progress } from "#gen/tools";
import { fromFailure, type TenonError } from "#sdk/errors";
import { amended, asBrokerError, hasReason } from "../../base/errors.js";
import { FairShare } from "../../base/fair-share.js";
import type { MemoryBudget } from "../../base/memory-budget.js";
import { unlessAborted, within } from "../../base/waiting.js";
import type { Job } from "../../store/fleet.js";
import { isOutage } from "../../store/outage.js";
import { fromColumn } from "../../store/rows.js";
import type { WriteCost } from "../../store/writer.js";
import { Attempt } from "./attempt.js";
import { brokerStopping } from "./errors.js";
import type { OperationKind } from "./kind.js";
import { type PerformDeps, perform } from "./perform.js";
import { isSuspect, parkChildren, unparkChildren } from "./quarantine.js";
import { jobOf } from "./queue.js";
import type { RunningRow } from "./reads.js";
import { hasEnded, type Row, toOperation } from "./row.js";
import type { Slot } from "./slots.js";
import {
  failIf,
  ofAttempt,
  putBack,
  recoverFromCrash,
  start,
  stillQueued,
  type Transition,
  withReads,
} from "./transitions.js";
import type { Watchers } from "./watchers.js";
import { cancelOperations, changeOperations } from "./writes.js";

export interface RunnerDeps extends PerformDeps {
  readonly budget: MemoryBudget;
  /** Absent where this is the only broker. */
  readonly brokerId?: number | undefined;
  readonly watchers: Watchers;
  /** Absent there too. */
  untilTakenOver?(signal: AbortSignal): Promise<void>;
}

/** How long an aborted attempt is given to let go of what it holds. */
const ABORT_TIMEOUT_MS = 5000;
const WRITE_AGAIN_MS = 1000;
/** What it takes to keep an attempt, besides its input. */
const ATTEMPT_OVERHEAD_BYTES = 4096;

/** Runs what the queue hands over, and takes operations from one state to the next. */
export class Runner {
  readonly #deps: RunnerDeps;
  readonly #kinds = new Map<string, OperationKind>();
  readonly #attempts = new Map<string, Attempt>();
  readonly #unrecorded = new Set<Promise<void>>();
  readonly #quarantine = new FairShare({ capacity: Infinity, maxPerOwner: 1 });
  #stopping = false;

  constructor(deps: RunnerDeps) {
    this.#deps = deps;
  }

  define(name: string, kind: OperationKind): void {
    this.#kinds.set(name, kind);
    this.#deps.queue.serve(name, kind.concurrency, (job, slot) => {
      const { id, owner, depth } = job;
      const attempt = new Attempt(job, this.#deps.budget.lease(owner, `operations ${depth}`));
      this.#attempts.set(id, attempt);
      const recorded: Promise<void> = this.#runInTurn(attempt, kind, job, slot)
        .catch((err: unknown) => {
          this.#deps.log.error({ err, operation: id }, "operation_not_recorded");
          this.#deps.watchers.fail(id, asBrokerError(err));
        })
        .finally(() => {
          attempt.finished.resolve();
          attempt.memory.release();
          attempt.isOver = true;
          if (this.#attempts.get(id) === attempt) this.#attempts.delete(id);
          this.#unrecorded.delete(recorded);
        });
      this.#unrecorded.add(recorded);
      return recorded;
    });
  }

  kind(name: string): OperationKind | undefined {
    return this.#kinds.get(name);
  }

  get attempts(): ReadonlyMap<string, Attempt> {
    return this.#attempts;
  }

  progressOf(id: string): Progress | undefined {
    return this.#attempts.get(id)?.progress;
  }

  /** Stores the transition and acts on it. Gives nothing if it did not apply. */
  async change(id: string, transition: Transition, cost?: WriteCost): Promise<Row | undefined> {
    const changed = await this.#persistently(() =>
      this.#deps.store.writeBatched(changeOperations, { id, transition }, cost),
    );
    if (!changed) return undefined;
    if (changed.orphans.length > 0) await this.#publishCancelled(changed.orphans);
    await this.publish(changed.row);
    return changed.row;
  }

  /** Acts on a row's new state. */
  async publish(row: Row): Promise<void> {
    const tokenError = this.#tokenError(row);
    if (tokenError) {
      await this.change(row.id, failIf("queued", tokenError));
      return;
    }
    const { queue, log } = this.#deps;
    const { id, kind } = row;
    const operation = toOperation({ ...row, input: "", output: null });
    if (hasEnded(row)) {
      queue.remove(id);
      try {
        await this.#kinds.get(kind)?.onEnded?.(operation);
      } catch (err) {
        log.error({ err, operation: id }, "operation_cleanup_failed");
      }
    }
    queue.announce(operation);
    if (row.state === "queued" && !row.parked) queue.add(jobOf(row));
  }

  /** Why a queued operation can never run, if its token has ended. It need not wait for its turn to fail. */
  #tokenError({ state, owner, token_id }: Row): TenonError | undefined {
    try {
      if (state === "queued" && token_id !== null) this.#deps.principalOf(owner, token_id);
      return undefined;
    } catch (error) {
      return isOutage(error) ? undefined : asBrokerError(error);
    }
  }

  /** Takes up what was running when its broker died, and what was queued then, if nobody else has that. */
  async recoverFromCrash(running: readonly RunningRow[], queued: readonly Row[] = []): Promise<void> {
    if (running.some(({ crashes }) => crashes > 0))
      await this.#persistently(() => this.#deps.store.write((db) => parkChildren(db, running)));
    await Promise.all([
      ...running.map(({ id, attempts }) => this.change(id, ofAttempt(attempts, recoverFromCrash))),
      ...queued.map(({ id }) => this.change(id, stillQueued)),
    ]);
  }

  async cancel(column: "id" | "stack", value: string, message: string): Promise<void> {
    await this.#publishCancelled(
      await this.#deps.store.write((db) => cancelOperations(db, column, value, message)),
    );
  }

  async #publishCancelled(rows: Row[]): Promise<void> {
    const attempts = rows.flatMap((row) => {
      this.#deps.queue.remove(row.id);
      const attempt = this.#attempts.get(row.id);
      const failure = attempt && toOperation(row).failure;
      if (failure) attempt.abort(fromFailure(failure));
      return attempt?.finished.promise ?? [];
    });
    await within(ABORT_TIMEOUT_MS, Promise.all(attempts));
    await Promise.all(rows.map((row) => this.publish(row)));
  }

  /** What can be resumed is stopped now. Other work may finish while its plugin drains. */
  stop(): void {
    this.#stopping = true;
    this.#deps.queue.stop();
    for (const attempt of this.#attempts.values()) {
      if (this.#kinds.get(attempt.kind)?.resumable) attempt.abort(brokerStopping());
    }
  }

  async close(): Promise<void> {
    for (const attempt of this.#attempts.values()) attempt.abort(brokerStopping());
    await within(ABORT_TIMEOUT_MS, Promise.all(this.#unrecorded));
  }

  /** The operation stays queued while it waits for room in memory, or for its turn in quarantine. */
  async #runInTurn(attempt: Attempt, kind: OperationKind, job: Job, slot: Slot): Promise<void> {
    const { signal, memory } = attempt;
    const run = async (): Promise<void> => {
      // A suspect's parent may have been running at its third crash, which nobody has counted yet.
      if (job.quarantine !== null) await this.#deps.untilTakenOver?.(signal);
      const room = memory.reserve(job.inputBytes + ATTEMPT_OVERHEAD_BYTES, () => signal);
      if (room) {
        slot.release();
        await room;
        await unlessAborted(signal, slot.regain());
      }
      await this.#run(attempt, kind);
    };
    const { quarantine } = job;
    if (quarantine !== null) slot.release();
    await (quarantine === null ? run() : this.#quarantine.run(quarantine, run, signal)).catch(
      (error: unknown) => {
        if (error !== signal.reason) throw error;
      },
    );
  }

  async #run(attempt: Attempt, kind: OperationKind): Promise<void> {
    const { store, budget } = this.#deps;
    const { operationId: id, owner } = attempt;
    const isIdempotent = ({ name }: Row): boolean => kind.isIdempotent?.(fromColumn(name)) ?? false;
    try {
      const row = await this.change(id, start(this.#deps.brokerId ?? null, isIdempotent), {
        owner,
        lane: "begins work",
        bytes: 0,
      });
      if (!row) return;
      attempt.row = row;
      if (isSuspect(row)) {
        const children = await this.#persistently(() => store.write((db) => unparkChildren(db, row)));
        await Promise.all(children.map((child) => this.publish(child)));
      }
      const outcome = this.#stopping
        ? putBack
        : await perform({ attempt, kind, row }, this.#deps, () => this.#stopping);
      attempt.finished.resolve();
      const output = budget.lease(kind.sourceOf?.(fromColumn(row.name)) ?? row.owner, "results");
      output.resize(attempt.outputLength);
      const cost: WriteCost = { owner, lane: "frees a slot", bytes: attempt.outputLength };
      await this.change(id, ofAttempt(row.attempts, withReads(attempt.reads, outcome)), cost).finally(() =>
        output.release(),
      );
    } catch (thrown) {
      if (this.#stopping) throw thrown;
      // The database will never take that change, as with an output that it cannot hold, but may take this one.
      const { row } = attempt;
      const cause = asBrokerError(thrown);
      const message = `The operation's ${row ? "result" : "start"} could not be stored: ${cause.message}`;
      const error = amended(cause, { message, mayHaveRun: row !== undefined });
      await this.change(
        id,
        row ? ofAttempt(row.attempts, failIf("running", error)) : failIf("queued", error),
      );
    }
  }

  /** Retries a write while the database is away, locked or full, all of which can pass. */
  async #persistently<Result>(write: () => Promise<Result>): Promise<Result> {
    for (;;) {
      try {
        return await write();
      } catch (err) {
        if (this.#stopping || !hasReason(err, "DATABASE_AWAY", "DATABASE_BUSY", "DISK_FULL")) throw err;
        this.#deps.log.warn({ err }, "operation_write_failed");
        await sleep(WRITE_AGAIN_MS);
      }
    }
  }
}
