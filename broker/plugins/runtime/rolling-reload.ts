import { messageOf, type TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import type { Reason } from "../../base/reasons.js";
import { unlessAborted, within } from "../../base/waiting.js";
import { withoutOutput } from "../process/output.js";
import type { Startup, Supervised } from "./lifecycle.js";
import type { Replica } from "./replica.js";
import type { Roster } from "./roster.js";

interface Roll {
  readonly startup: Startup;
  /** How many replicas there are to be. */
  readonly count: number;
  readonly drainTimeoutMs: number;
  readonly signal: AbortSignal;
}

/**
 * Each replica's successor is active before the replica stops taking calls. Once the first one is, there is
 * no way back: the old code is no longer on disk, so only going on ends with one version.
 */
export async function reloadInTurn(
  plugin: Supervised,
  roster: Roster,
  { startup, count, drainTimeoutMs, signal }: Roll,
): Promise<void> {
  /** One whose calls outlast the drain timeout finishes them while the reload goes on. */
  const seeOut = async (replica: Replica | undefined): Promise<void> => {
    if (!replica) return;
    roster.passing.add(replica);
    const stopped = replica.stop(signal).then(() => roster.passing.delete(replica));
    await within(drainTimeoutMs, unlessAborted(signal, stopped));
  };

  const { name, offering } = plugin;
  const plan = await startup.plan(signal);
  const planned: Startup = { ...startup, plan: async () => plan };
  const old = [...roster.replicas];
  const outdate = (): void => {
    for (const replica of old) replica.outdate(new Set(offering.tools));
  };
  const failures: string[] = [];
  for (let index = 0; index < count; index++) {
    signal.throwIfAborted();
    const next = roster.recruit(index, count);
    roster.passing.add(next);
    const failure = await next.start(planned, outdate).then(() => undefined, messageOf);
    signal.throwIfAborted();
    roster.passing.delete(next);
    if (failure !== undefined && index === 0) {
      throw reloadFailure(
        plugin,
        `${name} was not reloaded, and all that ran goes on: ${failure}`,
        "RELOAD_ABANDONED",
      );
    }
    if (failure !== undefined) failures.push(`Replica ${index + 1}: ${failure}`);
    roster.replicas[index] = next;
    await seeOut(old[index]);
  }
  while (roster.replicas.length > count) await seeOut(roster.replicas.pop());
  roster.refuseIfFailed();
  if (failures.length === 0) return;
  const outcome = `${name} runs only the new version, but ${failures.length} of its ${count} replicas failed to start`;
  throw reloadFailure(
    plugin,
    `${outcome}. "tenon plugin load" tries them again. ${failures[0]}`,
    "RELOAD_INCOMPLETE",
  );
}

function reloadFailure({ log }: Supervised, message: string, reason: Reason): TenonError {
  log.note(withoutOutput(message));
  return brokerError(reason, message);
}
