import { setImmediate as nextTurn } from "node:timers/promises";
import { Cron } from "croner";
import type { Knex } from "knex";
import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { unlessAborted, within } from "../../base/waiting.js";
import type { Store } from "../../store/store.js";
import type { Library } from "../workflows/library.js";
import { type Armed, active } from "./armed.js";
import { alreadyFired, eventValue, type Firer, type Occasion } from "./firer.js";
import { readTrigger, type TriggerRow, updateTrigger } from "./table.js";

interface SchedulesDeps {
  readonly store: Store;
  readonly library: Library;
  readonly firer: Firer;
}

/** Timers stand still while the machine sleeps, and do not follow a clock that is set. */
const MAX_SLEEP_MS = 30_000;

/** The first time that it has not dealt with, which may be past. Infinity if there is none. */
export function nextTimeMs({ entry, since }: Armed, row: TriggerRow | undefined): number {
  const cron = new Cron(entry.schedule ?? "", { timezone: entry.timezone ?? "UTC" });
  return cron.nextRun(new Date(Math.max(since.atMs, row?.scheduled_until ?? 0)))?.getTime() ?? Infinity;
}

function timeOccasion({ row, entry }: Armed, timeMs: number): Occasion {
  const envelope = {
    type: "schedule",
    source: `trigger:${row.workflow}`,
    stack: entry.stack ?? null,
    time: new Date(timeMs),
  };
  return { id: String(timeMs), event: eventValue(envelope, "{}") };
}

/** Fires each schedule when its time has come, until the signal is aborted. Every broker does, and one wins. */
export async function keepSchedules(deps: SchedulesDeps, signal: AbortSignal): Promise<never> {
  const { store, library } = deps;
  const times = new WeakMap<Armed, number>();
  for (;;) {
    const changed = library.changes.next();
    let earliestMs = Infinity;
    for (const trigger of active(library.all(), "schedule")) {
      signal.throwIfAborted();
      let timeMs = times.get(trigger);
      if (timeMs !== undefined && timeMs <= Date.now()) await fireDue(trigger, timeMs, deps);
      else if (timeMs !== undefined) {
        earliestMs = Math.min(earliestMs, timeMs);
        continue;
      }
      timeMs = nextTimeMs(trigger, await store.read((db) => readTrigger(db, trigger)));
      times.set(trigger, timeMs);
      earliestMs = Math.min(earliestMs, timeMs);
    }
    const waitMs = Math.min(earliestMs - Date.now(), MAX_SLEEP_MS);
    const woken = unlessAborted(signal, changed.promise);
    await (earliestMs === Infinity ? woken : within(waitMs, woken)).finally(changed.stop);
    await nextTurn();
  }
}

/** This one run stands for every time up to now. */
async function fireDue(trigger: Armed, timeMs: number, { store, firer }: SchedulesDeps): Promise<void> {
  const pass = async (db: Knex): Promise<TriggerRow | undefined> => {
    const row = await readTrigger(db, trigger);
    if ((row?.scheduled_until ?? 0) < timeMs)
      await updateTrigger(db, trigger, { scheduled_until: Math.max(timeMs, Date.now()) });
    return row;
  };
  const claim = async (db: Knex, runId: string): Promise<TenonError | undefined> => {
    const row = await pass(db);
    if ((row?.scheduled_until ?? 0) >= timeMs) return alreadyFired();
    const id = trigger.entry.overlap ? undefined : row?.scheduled_run_id;
    if (!id || !(await db("operations").where({ id, ended_at: null }).first("id"))) {
      await updateTrigger(db, trigger, { scheduled_run_id: runId });
      return undefined;
    }
    const time = new Date(timeMs).toISOString();
    return brokerError(
      "TRIGGER_SKIPPED",
      `${time} was skipped, since the run ${id} had not ended. To allow that, set overlap: true`,
    );
  };
  const occasion = { ...timeOccasion(trigger, timeMs), claim };
  try {
    if (await firer.matches(trigger, occasion)) return void (await firer.fire(trigger, occasion));
  } catch (error) {
    await firer.noteProblem(trigger, error);
  }
  await store.write(pass);
}
