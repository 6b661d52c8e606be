import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { unlessAborted } from "../../../base/waiting.js";
import type { Fleet, JoinFleet } from "../../../store/fleet.js";
import { retryDuringOutage } from "../../../store/outage.js";
import type { Store } from "../../../store/store.js";
import type { ToolRegistry } from "../../../tools/registry.js";
import { kindRoute, toolRoute } from "../queue.js";
import { readRunning } from "../reads.js";
import type { Runner } from "../runner.js";
import type { Watchers } from "../watchers.js";
import { Brokers, type Offer } from "./brokers.js";
import { FleetQueue } from "./fleet-queue.js";
import { Follower } from "./follower.js";
import { ProgressWriter } from "./progress-writer.js";
import { Sweeper } from "./sweeper.js";

export interface MembershipDeps {
  readonly store: Store;
  readonly registry: ToolRegistry;
  readonly log: Logger;
  readonly homeDir?: string;
  /** For the operations that this broker's plugins queue, and another broker runs. */
  pluginPermissions?(): Offer["plugins"];
}

const LOOK_AGAIN_MS = 250;

/** All that operations need where several brokers share the database. */
export class Membership {
  readonly queue: FleetQueue;
  readonly brokers: Brokers;
  readonly fleet: Fleet;
  readonly #deps: MembershipDeps;
  #routes = new Set<string>();
  readonly #kinds = new Set<string>();
  #sweeper: Sweeper | undefined;

  private constructor(deps: MembershipDeps, fleet: Fleet) {
    this.#deps = deps;
    this.fleet = fleet;
    this.brokers = new Brokers({ ...deps, fleet, place: `${hostname()}:${deps.homeDir ?? ""}` });
    const canRun = (route: string): boolean => this.#routes.has(route);
    this.queue = new FleetQueue({ ...deps, fleet, brokers: this.brokers, canRun });
    deps.registry.changes.add(() => this.#reroute());
  }

  static async join(deps: MembershipDeps, joinFleet: JoinFleet): Promise<Membership> {
    const membership = new Membership(deps, await joinFleet(deps.log));
    await membership.brokers.read().catch(async (error: unknown) => {
      await membership.fleet.leave();
      throw error;
    });
    return membership;
  }

  attach(runner: Runner, watchers: Watchers): void {
    const deps = { ...this.#deps, fleet: this.fleet, brokers: this.brokers, queue: this.queue, runner };
    const follower = new Follower({ ...deps, watchers });
    this.#sweeper = new Sweeper({ ...deps, follower, offer: () => this.#offer() });
    const progress = new ProgressWriter(deps);
    this.queue.listen((operation) => {
      if (operation.state === "running" && operation.progress) progress.note(operation.id);
    });
  }

  offerKind(kind: string, isAvailable: boolean): void {
    if (isAvailable) this.#kinds.add(kind);
    else this.#kinds.delete(kind);
    this.#reroute();
  }

  async start(): Promise<void> {
    await this.#sweeper?.start();
  }

  /** Resolves once no running operation belongs to a broker that has died. */
  async untilTakenOver(signal: AbortSignal): Promise<void> {
    const isTakenOver = async (): Promise<boolean> => {
      const running = await this.#deps.store.read(readRunning);
      const live = await this.fleet.liveBrokers();
      return live !== undefined && running.every(({ broker }) => live.has(broker ?? 0));
    };
    while (!(await retryDuringOutage(signal, isTakenOver))) await unlessAborted(signal, sleep(LOOK_AGAIN_MS));
  }

  stop(): void {
    this.#sweeper?.stop();
  }

  async close(): Promise<void> {
    await this.queue.close();
    await this.fleet.leave();
  }

  #reroute(): void {
    const tools = this.#deps.registry.list().map(({ id }) => toolRoute(id));
    this.#routes = new Set([...Array.from(this.#kinds, kindRoute), ...tools]);
    this.#sweeper?.publishOffer();
    this.fleet.lookAgain();
  }

  #offer(): Offer {
    const { registry, pluginPermissions } = this.#deps;
    return {
      routes: [...this.#routes],
      tools: registry.list().map(({ id, provider, definition: { inputSchemaJson, readsWorkflowState } }) => ({
        id,
        providerId: provider.principalId,
        inputSchemaJson,
        readsWorkflowState,
      })),
      plugins: pluginPermissions?.() ?? {},
    };
  }
}
