import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { create } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { type FireTriggerRequest, type Trigger, TriggerSchema } from "#gen/triggers";
import { brokerError } from "../../base/errors.js";
import { ANY_OBJECT } from "../../base/schemas/schema.js";
import { type Caller, originOf } from "../../policy/access/caller.js";
import { isOutage } from "../../store/outage.js";
import { fromColumn } from "../../store/rows.js";
import { checkInput } from "../../tools/payload.js";
import { type Armed, armedOf } from "./armed.js";
import { Consumer, type ConsumerDeps } from "./consumer.js";
import { eventValue, Firer, type FirerDeps } from "./firer.js";
import { keepSchedules, nextTimeMs } from "./schedules.js";
import { deleteExpiredFirings, readTriggers, type TriggerRow } from "./table.js";
import { Webhooks, type WebhooksDeps } from "./webhooks.js";

export type EngineDeps = FirerDeps & Omit<ConsumerDeps & WebhooksDeps, "firer">;

const RETRY_MS = 1000;
const TRIM_INTERVAL_MS = 3_600_000;

/** Fires the triggers of the added workflows, and lets the operator see and steer them. */
export class Engine {
  readonly webhooks: Webhooks;
  readonly #deps: EngineDeps & { readonly firer: Firer };
  readonly #consumer: Consumer;

  constructor(deps: EngineDeps) {
    this.#deps = { ...deps, firer: new Firer(deps) };
    this.webhooks = new Webhooks(this.#deps);
    this.#consumer = new Consumer(this.#deps);
  }

  /** The events after this sequence may yet set off a trigger. */
  get neededAfter(): number {
    return this.#consumer.isNeeded ? this.#consumer.doneUntil : Number.MAX_SAFE_INTEGER;
  }

  /** Settles once the signal is aborted and all has stopped. */
  async run(signal: AbortSignal): Promise<void> {
    const loops = [
      () => keepSchedules(this.#deps, signal),
      () => this.#consumer.run(signal),
      () => this.#keepTrimming(signal),
    ];
    await Promise.all(
      loops.map(async (loop) => {
        while (!signal.aborted) {
          await loop().catch(
            (err: unknown) =>
              signal.aborted || isOutage(err) || this.#deps.log.error({ err }, "triggers_held_up"),
          );
          await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
        }
      }),
    );
  }

  async list(name: string): Promise<Trigger[]> {
    const { store, library } = this.#deps;
    await library.catchUp();
    const workflows = name
      ? [library.get(name)]
      : library.all().sort((a, b) => (a.tool.id < b.tool.id ? -1 : 1));
    const rows = new Map((await store.read(readTriggers)).map((row) => [`${row.workflow} ${row.key}`, row]));
    return workflows
      .flatMap(armedOf)
      .map((trigger) => describe(trigger, rows.get(`${trigger.row.workflow} ${trigger.key}`)));
  }

  async setPaused(name: string, isPaused: boolean): Promise<void> {
    await this.#find(name, 1);
    await this.#deps.library.setPaused(name, isPaused);
  }

  async fire(caller: Caller, { name, number, eventJson }: FireTriggerRequest): Promise<string> {
    const trigger = await this.#find(name, number || 1);
    const source = caller.principal.id;
    const dataJson = await checkInput(
      { id: "the event", input: ANY_OBJECT },
      eventJson,
      { owner: source },
      this.#deps,
    );
    const { event: type = trigger.kind, stack = null } = trigger.entry;
    const event = eventValue({ type, source, stack, time: new Date() }, dataJson);
    return this.#deps.firer.fire(trigger, { id: randomUUID(), event, origin: originOf(caller) });
  }

  async #find(name: string, number: number): Promise<Armed> {
    const { library } = this.#deps;
    await library.catchUp();
    const triggers = armedOf(library.get(name));
    const trigger = triggers[number - 1];
    if (trigger) return trigger;
    throw brokerError(
      "TRIGGER_NOT_FOUND",
      triggers.length === 0
        ? `workflow.${name} has no triggers`
        : `The last trigger of workflow.${name} is number ${triggers.length}`,
    );
  }

  async #keepTrimming(signal: AbortSignal): Promise<never> {
    for (;;) {
      while (
        !signal.aborted &&
        (await this.#deps.store.write((db) => deleteExpiredFirings(db, this.neededAfter)))
      );
      await sleep(TRIM_INTERVAL_MS, undefined, { signal });
    }
  }
}

function describe(trigger: Armed, row: TriggerRow | undefined): Trigger {
  const { number, kind, entry, isPaused } = trigger;
  const { workflow } = trigger.row;
  const at = (ms: number | null | undefined): Trigger["lastAt"] =>
    ms && ms !== Infinity ? timestampFromMs(ms) : undefined;
  const sources = {
    schedule: `${entry.schedule} (${entry.timezone ?? "UTC"})`,
    event: entry.event,
    webhook: `/hooks/${workflow}`,
  };
  return create(TriggerSchema, {
    ...{ workflow, number, kind, source: sources[kind], paused: isPaused },
    nextAt: kind === "schedule" && !isPaused ? at(nextTimeMs(trigger, row)) : undefined,
    lastAt: at(row?.last_at),
    lastRunId: row?.last_run_id ?? "",
    problem: row?.problem ? fromColumn(row.problem) : "",
    problemAt: at(row?.problem_at),
  });
}
