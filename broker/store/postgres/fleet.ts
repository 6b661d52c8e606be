import { runMigrations, runTaskList, Logger as WorkerLogger, type WorkerPool } from "graphile-worker";
import pg from "pg";
import type { Logger } from "pino";
import { within } from "../../waiting.js";
import type { Fleet, Job } from "../fleet.js";
import { connectionConfig } from "./connect.js";
import { databaseError, nameOf } from "./errors.js";
import { Liveness } from "./liveness.js";

const TASK = "operation";
/** One listens, one takes jobs, and one adds them. */
const CONNECTIONS = 3;
/** A new job wakes the brokers at once. This finds those whose delay has passed. */
const POLL_MS = 250;
const QUERY_TIMEOUT_MS = 30_000;
const STOP_TIMEOUT_MS = 2000;
/** "queue" in ASCII. */
const MIGRATION_LOCK = 0x71_75_65_75_65;

/** The library runs the lowest priority first, and keeps it in 16 bits. */
const ADD_JOBS = `
  select count(*) from graphile_worker.add_jobs(array(
    select ('${TASK}', job, null, to_timestamp((job->>'dueAt')::numeric / 1000), null, job->>'id',
      greatest(-32767, least(32767, -(job->>'priority')::bigint)), array[job->>'kind', job->>'route']
    )::graphile_worker.job_spec
    from json_array_elements($1) job))`;

const REMOVE_JOBS = "select count(graphile_worker.remove_job(id)) from unnest($1::text[]) id";

/** A job is locked only while it is handed over, and the library would wait four hours for its worker. */
const CLEAR_ABANDONED = `
  select graphile_worker.force_unlock_workers(array(
    select distinct locked_by from graphile_worker.jobs where locked_at < now() - interval '1 minute'));
  select count(*) from graphile_worker.complete_jobs(array(
    select id from graphile_worker.jobs where key is null and locked_at is null))`;

const UNLISTED = `
  select id from operations where state = 'queued' and not exists (
    select from graphile_worker.jobs where jobs.key = operations.id and locked_at is null)`;

/** The line is graphile-worker's. It holds only turns: what runs, and where, is in the table "operations". */
export async function joinFleet(url: string, log: Logger): Promise<Fleet> {
  const pool = new pg.Pool({ ...connectionConfig(url), max: CONNECTIONS, query_timeout: QUERY_TIMEOUT_MS });
  // A lost connection also fails its next query, which is where it is handled.
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  const logger = new WorkerLogger(() => (level, detail) => {
    if (level === "error") log.debug({ detail }, "queue_error");
  });
  const liveness = new Liveness(url);
  const leave = async (): Promise<void> => {
    await within(STOP_TIMEOUT_MS, Promise.allSettled([liveness.close(), pool.end()]));
  };
  try {
    await migrate(pool, logger);
    await liveness.open();
  } catch (error) {
    await leave();
    throw databaseError(error, nameOf(url));
  }

  let workers: WorkerPool | undefined;
  return {
    brokerId: liveness.id,
    liveBrokers: () => liveness.live(),
    addJobs: async (jobs) => void (await pool.query(ADD_JOBS, [JSON.stringify(jobs)])),
    removeJobs: async (ids) => void (await pool.query(REMOVE_JOBS, [ids])),
    async findUnlisted() {
      await pool.query(CLEAR_ABANDONED);
      return (await pool.query<{ id: string }>(UNLISTED)).rows.map(({ id }) => id);
    },
    startTaking({ unwanted, take }) {
      if (workers) return;
      const options = {
        logger,
        concurrency: 1,
        pollInterval: POLL_MS,
        noHandleSignals: true,
        useNodeTime: true,
      };
      const tasks = { [TASK]: (job: unknown) => take(job as Job) };
      const started = runTaskList({ ...options, forbiddenFlags: unwanted }, tasks, pool);
      workers = started;
      // The library gives up a worker that cannot report a job as done. The next start makes another.
      const forget = (): void => {
        if (workers === started) workers = undefined;
      };
      started.promise.then(forget, forget);
    },
    lookAgain() {
      try {
        workers?.nudge(1);
      } catch {
        // It throws between giving up its worker and saying so.
      }
    },
    async stopTaking() {
      const stopping = workers;
      workers = undefined;
      await within(STOP_TIMEOUT_MS, Promise.allSettled([stopping?.gracefulShutdown()]));
    },
    leave,
  };
}

/** Brokers that start together take turns. */
async function migrate(pgPool: pg.Pool, logger: WorkerLogger): Promise<void> {
  const turn = await pgPool.connect();
  try {
    await turn.query(`select pg_advisory_lock(${MIGRATION_LOCK})`);
    await runMigrations({ pgPool, logger });
  } finally {
    turn.release(true);
  }
}
