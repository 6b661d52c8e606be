import type { Logger } from "pino";
import type { Fleet } from "../../../store/fleet.js";
import type { Store } from "../../../store/store.js";
import { jobOf } from "../queue.js";
import { readRows, readRunning } from "../reads.js";
import type { Runner } from "../runner.js";
import type { Brokers, Offer } from "./brokers.js";
import type { FleetQueue } from "./fleet-queue.js";
import type { Follower } from "./follower.js";
import { GracePeriod } from "./grace-period.js";

const TICK_MS = 1000;
const TICKS_PER_REPAIR = 5;
/** Long enough for a broker that only lost its connection to make another. */
const ABSENCE_MS = 2500;

interface SweeperDeps {
  readonly store: Store;
  readonly fleet: Fleet;
  readonly brokers: Brokers;
  readonly queue: FleetQueue;
  readonly runner: Runner;
  readonly follower: Follower;
  readonly log: Logger;
  offer(): Offer;
}

/** Takes over what dead brokers ran, and repairs what a crash or an outage lost. Every broker runs one. */
export class Sweeper {
  readonly #deps: SweeperDeps;
  readonly #unattended = new GracePeriod<string>(ABSENCE_MS);
  #timer: NodeJS.Timeout | undefined;
  #state: "new" | "started" | "stopped" = "new";
  #ticks = 0;

  constructor(deps: SweeperDeps) {
    this.#deps = deps;
  }

  async start(): Promise<void> {
    if (this.#state !== "new") return;
    this.#state = "started";
    await this.#tick();
  }

  /** Does nothing while the plugins start or stop, since work should wait for a broker that restarts. */
  publishOffer(): void {
    const { brokers, offer, log } = this.#deps;
    if (this.#state !== "started") return;
    brokers.publish(offer).catch((err: unknown) => log.debug({ err }, "offer_not_published"));
  }

  stop(): void {
    this.#state = "stopped";
    clearTimeout(this.#timer);
  }

  async #tick(): Promise<void> {
    try {
      if (this.#ticks++ % TICKS_PER_REPAIR === 0) await this.#repair();
      await this.#takeOver();
      this.#deps.queue.startTaking();
    } catch (err) {
      this.#unattended.overdue([]);
      this.#deps.log.debug({ err }, "operations_not_swept");
    }
    if (this.#state === "started") this.#timer = setTimeout(() => void this.#tick(), TICK_MS);
  }

  async #repair(): Promise<void> {
    const { store, fleet, brokers, queue, follower, offer } = this.#deps;
    follower.refreshAll();
    await brokers.read();
    if (this.#state === "started") await brokers.publish(offer);
    const live = await fleet.liveBrokers();
    if (live) await brokers.forgetAllBut(live);
    const ids = await fleet.findUnlisted();
    for (const row of await store.read((db) => readRows(db, ids)))
      if (row.state === "queued" && !row.parked) queue.add(jobOf(row));
  }

  async #takeOver(): Promise<void> {
    const { store, fleet, runner, log } = this.#deps;
    const running = await store.read(readRunning);
    const live = running.length > 0 ? await fleet.liveBrokers() : undefined;
    // One of this broker's own is unattended if the answer to the commit that started it was lost.
    const suspect = running.filter(({ id, broker }) =>
      broker === fleet.brokerId ? !runner.attempts.has(id) : live && !live.has(broker ?? 0),
    );
    const keyOf = ({ id, attempts }: (typeof running)[number]): string => `${id} ${attempts}`;
    const overdue = this.#unattended.overdue(suspect.map(keyOf));
    const lost = suspect.filter((row) => overdue.has(keyOf(row)));
    if (lost.length > 0) log.info({ count: lost.length }, "operations_taken_over");
    await runner.recoverFromCrash(lost);
  }
}
