import { runMigrations, Logger as WorkerLogger } from "graphile-worker";
import type pg from "pg";
import type { Logger } from "pino";
import { within } from "../../base/waiting.js";
import type { Fleet } from "../fleet.js";
import type { Availability } from "./availability.js";
import { connectionConfig } from "./connect.js";
import { databaseError } from "./errors.js";
import { JobWorker, TASK } from "./job-worker.js";
import { Liveness } from "./liveness.js";
import { QueuePool } from "./queue-pool.js";
import { nameOf } from "./url.js";

/** One listens, one takes jobs, and one adds them. */
const CONNECTIONS = 3;
const QUERY_TIMEOUT_MS = 30_000;
const STOP_TIMEOUT_MS = 2000;
/** "queue" in ASCII. */
const MIGRATION_LOCK = 0x71_75_65_75_65;

/** The library runs the lowest priority first, and keeps it in 16 bits. */
const ADD_JOBS = `
  select count(*) from graphile_worker.add_jobs(array(
    select ('${TASK}', job, null, to_timestamp((job->>'dueAt')::numeric / 1000), null, job->>'id',
      greatest(-32767, least(32767, -(job->>'priority')::bigint)),
      array[job->>'kind', job->>'route', (job->>'kind') || ' ' || (job->>'owner')]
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

/** graphile-worker keeps only the order of the queue. What runs, and where, is in the table "operations". */
export async function joinFleet(url: string, availability: Availability, log: Logger): Promise<Fleet> {
  const pool = new QueuePool({
    ...connectionConfig(url),
    stream: availability.trackedSocket,
    max: CONNECTIONS,
    query_timeout: QUERY_TIMEOUT_MS,
  });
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

  const worker = new JobWorker(pool, logger);
  availability.changes.add((outage) => {
    // It may be in a long pause between tries.
    if (!outage) void worker.stop();
  });
  return {
    brokerId: liveness.id,
    liveBrokers: () => liveness.live(),
    addJobs: async (jobs) => void (await pool.query(ADD_JOBS, [JSON.stringify(jobs)])),
    removeJobs: async (ids) => void (await pool.query(REMOVE_JOBS, [ids])),
    async findUnlisted() {
      await pool.query(CLEAR_ABANDONED);
      return (await pool.query<{ id: string }>(UNLISTED)).rows.map(({ id }) => id);
    },
    startTaking: (taker) => worker.start(taker),
    lookAgain: () => worker.nudge(),
    stopTaking: async () => void (await within(STOP_TIMEOUT_MS, worker.stop())),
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
