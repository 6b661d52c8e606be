import { hostname } from "node:os";
import type { Logger } from "pino";
import type { Fleet, JoinFleet } from "../../../store/fleet.js";
import type { Store } from "../../../store/store.js";
import type { ToolRegistry } from "../../../tools/registry.js";
import { kindRoute, toolRoute } from "../queue.js";
import type { Runner } from "../runner.js";
import type { Watchers } from "../watchers.js";
import { Follower } from "./follower.js";
import { type Offer, Peers } from "./peers.js";
import { ProgressWriter } from "./progress-writer.js";
import { SharedQueue } from "./shared-queue.js";
import { Sweeper } from "./sweeper.js";

export interface SharingParts {
  readonly store: Store;
  readonly registry: ToolRegistry;
  readonly log: Logger;
  readonly homeDir?: string;
  /** For the operations that this broker's plugins queue, and another broker runs. */
  pluginPermissions?(): Offer["plugins"];
}

/** All that operations need where several brokers share the database. */
export class Sharing {
  readonly queue: SharedQueue;
  readonly peers: Peers;
  readonly fleet: Fleet;
  readonly #parts: SharingParts;
  #routes = new Set<string>();
  readonly #kinds: string[] = [];
  #sweeper: Sweeper | undefined;

  private constructor(parts: SharingParts, fleet: Fleet) {
    this.#parts = parts;
    this.fleet = fleet;
    this.peers = new Peers({ ...parts, fleet, place: `${hostname()}:${parts.homeDir ?? ""}` });
    const canRun = (route: string): boolean => this.#routes.has(route);
    this.queue = new SharedQueue({ ...parts, fleet, peers: this.peers, canRun });
    parts.registry.changes.add(() => this.#reroute());
  }

  static async join(parts: SharingParts, joinFleet: JoinFleet): Promise<Sharing> {
    const sharing = new Sharing(parts, await joinFleet(parts.log));
    await sharing.peers.read().catch(async (error: unknown) => {
      await sharing.fleet.leave();
      throw error;
    });
    return sharing;
  }

  attach(runner: Runner, watchers: Watchers): void {
    const parts = { ...this.#parts, fleet: this.fleet, peers: this.peers, queue: this.queue, runner };
    const follower = new Follower({ ...parts, watchers });
    this.#sweeper = new Sweeper({ ...parts, follower, offer: () => this.#offer() });
    const progress = new ProgressWriter(parts);
    this.queue.listen((operation) => {
      if (operation.state === "running" && operation.progress) progress.note(operation.id);
    });
  }

  offerKind(kind: string): void {
    this.#kinds.push(kind);
    this.#reroute();
  }

  async start(): Promise<void> {
    await this.#sweeper?.start();
  }

  stop(): void {
    this.#sweeper?.stop();
  }

  async close(): Promise<void> {
    await this.queue.close();
    await this.fleet.leave();
  }

  #reroute(): void {
    const tools = this.#parts.registry.list().map(({ id }) => toolRoute(id));
    this.#routes = new Set([...this.#kinds.map(kindRoute), ...tools]);
    this.#sweeper?.publishOffer();
    this.fleet.lookAgain();
  }

  #offer(): Offer {
    const { registry, pluginPermissions } = this.#parts;
    return {
      routes: [...this.#routes],
      tools: registry
        .list()
        .map(({ id, definition: { inputSchemaJson, idempotent, readsWorkflowState } }) => ({
          id,
          inputSchemaJson,
          idempotent,
          readsWorkflowState,
        })),
      plugins: pluginPermissions?.() ?? {},
    };
  }
}
