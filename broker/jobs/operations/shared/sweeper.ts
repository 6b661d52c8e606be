import type { Logger } from "pino";
import type { Fleet } from "../../../store/fleet.js";
import type { Store } from "../../../store/store.js";
import { ticketOf } from "../queue.js";
import { readRows, readRunning } from "../reads.js";
import type { Runner } from "../runner.js";
import { ofAttempt, recover } from "../transitions.js";
import type { Follower } from "./follower.js";
import { Grace } from "./grace.js";
import type { Offer, Peers } from "./peers.js";
import type { SharedQueue } from "./shared-queue.js";

const TICK_MS = 1000;
const TICKS_PER_REPAIR = 5;
/** Long enough for a broker that only lost its connection to make another. */
const ABSENCE_MS = 2500;

interface SweeperParts {
  readonly store: Store;
  readonly fleet: Fleet;
  readonly peers: Peers;
  readonly queue: SharedQueue;
  readonly runner: Runner;
  readonly follower: Follower;
  readonly log: Logger;
  offer(): Offer;
}

/** Takes over what dead brokers ran, and makes good what a crash or an outage lost. Every broker does. */
export class Sweeper {
  readonly #parts: SweeperParts;
  readonly #unattended = new Grace<string>(ABSENCE_MS);
  #timer: NodeJS.Timeout | undefined;
  #state: "new" | "started" | "stopped" = "new";
  #ticks = 0;

  constructor(parts: SweeperParts) {
    this.#parts = parts;
  }

  async start(): Promise<void> {
    if (this.#state !== "new") return;
    this.#state = "started";
    await this.#tick();
  }

  /** Not while the plugins start or stop, since work should wait for a broker that restarts. */
  publishOffer(): void {
    const { peers, offer, log } = this.#parts;
    if (this.#state !== "started") return;
    peers.publish(offer).catch((err: unknown) => log.debug({ err }, "offer_not_published"));
  }

  stop(): void {
    this.#state = "stopped";
    clearTimeout(this.#timer);
  }

  async #tick(): Promise<void> {
    try {
      if (this.#ticks++ % TICKS_PER_REPAIR === 0) await this.#repair();
      await this.#takeOver();
      this.#parts.queue.startTaking();
    } catch (err) {
      this.#unattended.overdue([]);
      this.#parts.log.debug({ err }, "operations_not_swept");
    }
    if (this.#state === "started") this.#timer = setTimeout(() => void this.#tick(), TICK_MS);
  }

  async #repair(): Promise<void> {
    const { store, fleet, peers, queue, follower, offer } = this.#parts;
    follower.refreshAll();
    await peers.read();
    if (this.#state === "started") await peers.publish(offer);
    const live = await fleet.liveBrokers();
    if (live) await peers.forgetAllBut(live);
    const ids = await fleet.findUnlisted();
    for (const row of await store.read((db) => readRows(db, ids)))
      if (row.state === "queued") queue.add(ticketOf(row));
  }

  async #takeOver(): Promise<void> {
    const { store, fleet, runner, log } = this.#parts;
    const running = await store.read(readRunning);
    const live = running.length > 0 ? await fleet.liveBrokers() : undefined;
    // One of this broker's own is unattended if the answer to the commit that started it was lost.
    const amiss = running.filter(({ id, broker }) =>
      broker === fleet.brokerId ? !runner.attempts.has(id) : live && !live.has(broker ?? 0),
    );
    const keyOf = ({ id, attempts }: (typeof running)[number]): string => `${id} ${attempts}`;
    const overdue = this.#unattended.overdue(amiss.map(keyOf));
    const lost = amiss.filter((row) => overdue.has(keyOf(row)));
    if (lost.length > 0) log.info({ count: lost.length }, "operations_taken_over");
    await Promise.all(lost.map(({ id, attempts }) => runner.change(id, ofAttempt(attempts, recover))));
  }
}
