import { EventEmitter } from "node:events";
import { runTaskList, type Logger as WorkerLogger, type WorkerPool } from "graphile-worker";
import type pg from "pg";
import type { Job, JobTaker } from "../fleet.js";

export const TASK = "operation";
/** A new job wakes the brokers at once. This finds those whose delay has passed. */
const POLL_MS = 250;
const FOUND_NOTHING = -1;
/** A job that an earlier version queued lacks these. */
const OLDER_JOB: Partial<Job> = { owner: "", inputBytes: 0, depth: 0, quarantine: null, queuedAt: 0 };

/**
 * graphile-worker's worker, which hands each job to the taker. It is stopped at any failure, since it
 * would keep the error of its first query for good, and pause for minutes after some others.
 */
export class JobWorker {
  readonly #connections: pg.Pool;
  readonly #logger: WorkerLogger;
  #running: WorkerPool | undefined;

  constructor(connections: pg.Pool, logger: WorkerLogger) {
    this.#connections = connections;
    this.#logger = logger;
  }

  start({ unwanted, wellServed, take }: JobTaker): void {
    if (this.#running) return;
    const events = new EventEmitter();
    // The queue is in order of arrival. To be fair, each look first passes over the owners that are well served.
    let passedOver = 0;
    const forbiddenFlags = (): string[] => {
      const owners = passedOver === FOUND_NOTHING ? [] : wellServed();
      passedOver = owners.length;
      return [...unwanted(), ...owners.map(({ kind, owner }) => `${kind} ${owner}`)];
    };
    events.on("worker:getJob:empty", () => {
      if (passedOver === 0) return;
      passedOver = FOUND_NOTHING;
      this.nudge();
    });
    const started = runTaskList(
      {
        events,
        logger: this.#logger,
        concurrency: 1,
        pollInterval: POLL_MS,
        noHandleSignals: true,
        useNodeTime: true,
        forbiddenFlags,
        // Unbatched, a failure to delete a job is an unhandled rejection, which would end the process.
        preset: { worker: { completeJobBatchDelay: 0, failJobBatchDelay: 0 } },
      },
      { [TASK]: (job) => take({ ...OLDER_JOB, ...(job as Job) }) },
      this.#connections,
    );
    this.#running = started;
    started.promise.catch(() => {});
    // The stop is deferred, because within the event the library would print the error on stderr.
    events.on("worker:getJob:error", () => setImmediate(() => this.#running === started && this.stop()));
    events.on("pool:gracefulShutdown", () => {
      if (this.#running === started) this.#running = undefined;
    });
  }

  nudge(): void {
    this.#running?.nudge(1);
  }

  async stop(): Promise<void> {
    const stopping = this.#running;
    this.#running = undefined;
    await Promise.allSettled([stopping?.gracefulShutdown()]);
  }
}
