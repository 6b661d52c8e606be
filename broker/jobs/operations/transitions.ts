import { Code, type TenonError } from "#sdk/errors";
import { brokerError, hasReason } from "../../base/errors.js";
import type { Reason } from "../../base/reasons.js";
import { MAX_QUEUED_READ_ITEMS, type ReadSet } from "../../policy/access/read-set.js";
import { MAX_CRASHES } from "./quarantine.js";
import { failureColumn, hasEnded, type Row, storedCallerOf } from "./row.js";

/** What changes in a row, or nothing if the row is not in a state that the step applies to. */
export type Transition = (row: Row) => Partial<Row> | undefined;

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 60_000;
/** Causes, besides bad input, that another attempt would only meet again. */
const PERMANENT: readonly Reason[] = [
  "OWNER_GONE",
  "BAD_TOKEN",
  "STACK_NOT_FOUND",
  "PERMISSION_MISSING",
  "SECRET_WITHHELD",
  "DENIED_BY_RULE",
  "APPROVAL_DENIED",
  "PAYLOAD_TOO_LARGE",
];

/** Among several brokers a job may be left from an earlier attempt, and so come too soon. */
export function start(broker: number | null, isIdempotent: (row: Row) => boolean): Transition {
  return (row) =>
    row.state === "queued" && !row.parked && (broker === null || Number(row.due_at) <= Date.now())
      ? {
          state: "running",
          attempts: row.attempts + 1,
          repeatable: Boolean(row.repeatable) || isIdempotent(row),
          broker,
          started_at: row.started_at ?? Date.now(),
          progress: null,
        }
      : undefined;
}

/** Fences off an attempt that another has replaced. */
export function ofAttempt(number: number, transition: Transition): Transition {
  return (row) => (row.attempts === number ? transition(row) : undefined);
}

/** Keeps with an operation that ends what its attempt had read, for whoever is given its result. */
export function withReads(readSet: ReadSet, transition: Transition): Transition {
  const reads = readSet.snapshot(MAX_QUEUED_READ_ITEMS);
  return (row) => {
    const patch = transition(row);
    if (!patch || !reads || !hasEnded({ ...row, ...patch })) return patch;
    return { ...patch, caller: JSON.stringify({ ...storedCallerOf(row), reads }) };
  };
}

export function report(progress: string | null): Transition {
  return whileRunning(() => ({ progress }));
}

export function succeed(output: string, progress: string | null): Transition {
  return whileRunning(() => ({ state: "succeeded", output, progress, failure: null, ended_at: Date.now() }));
}

export function failOrRetry(error: TenonError, progress: string | null): Transition {
  const isPermanent = error.code === Code.InvalidArgument || hasReason(error, ...PERMANENT);
  return whileRunning(({ retries_left, attempts }) => ({
    progress,
    crashes: 0,
    failure: failureColumn(error),
    ...(isPermanent || retries_left === 0
      ? { state: "failed", ended_at: Date.now() }
      : { state: "queued", retries_left: retries_left - 1, due_at: Date.now() + pauseMs(attempts) }),
  }));
}

/** Ends an operation that is in the given state, whatever retries it has left. */
export function failIf(expected: "queued" | "running", error: TenonError): Transition {
  return ({ state }) =>
    state === expected ? { state: "failed", failure: failureColumn(error), ended_at: Date.now() } : undefined;
}

/** For an attempt that a shutdown stopped before it had done anything. */
export const putBack: Transition = whileRunning(({ attempts }) => ({
  state: "queued",
  attempts: attempts - 1,
}));

/** For an attempt that has to wait for a person. It is not counted, and the operation is due when the wait expires. */
export function hold(untilMs: number, progress: string | null): Transition {
  return whileRunning(({ attempts }) => ({
    state: "queued",
    attempts: attempts - 1,
    was_held: true,
    due_at: untilMs,
    progress,
  }));
}

/** One that only pauses before a retry has no progress, if it did not get as far as its approval. */
export const wake: Transition = ({ state, due_at, progress }) =>
  state === "queued" && progress !== null && Number(due_at) > Date.now() ? { due_at: Date.now() } : undefined;

export const stillQueued: Transition = ({ state }) => (state === "queued" ? { state } : undefined);

/** For an attempt whose broker died or hung. */
export const recoverFromCrash: Transition = whileRunning((row) => {
  const crashes = row.crashes + 1;
  if (crashes < MAX_CRASHES) return { ...recover(row), crashes };
  const message = `The broker crashed ${MAX_CRASHES} times in a row while this ran, so it is not run again`;
  return failIf("running", brokerError("CRASH_LOOP", message, { mayHaveRun: true }))(row);
});

/** For an attempt that a shutdown cut short. */
export const recover: Transition = whileRunning((row) => {
  if (row.repeatable) return { state: "queued", crashes: 0 };
  const message =
    "The broker stopped while this ran. It is run again only if its tool is idempotent or it has retries left";
  return failOrRetry(brokerError("INTERRUPTED", message, { mayHaveRun: true }), null)(row);
});

function whileRunning(transition: Transition): Transition {
  return (row) => (row.state === "running" ? transition(row) : undefined);
}

/** Doubles, with up to a quarter more by chance so that what failed together does not return together. */
function pauseMs(attempts: number): number {
  return Math.round(
    Math.min(FIRST_PAUSE_MS * 2 ** (attempts - 1), LONGEST_PAUSE_MS) * (1 + Math.random() / 4),
  );
}
