import { create } from "@bufbuild/protobuf";
import type { Logger } from "pino";
import { ToolDefinitionSchema } from "#gen/tools";
import { Sequence } from "../../../base/waiting.js";
import type { Fleet } from "../../../store/fleet.js";
import type { Store } from "../../../store/store.js";
import type { Tool } from "../../../tools/tool.js";
import { GracePeriod } from "./grace-period.js";

const TABLE = "brokers";
const TOPIC = "offers";
/** Work for a broker that has gone waits this long for it to come back. */
const REMEMBERED_MS = 10 * 60_000;

interface OfferedTool {
  readonly id: string;
  /** A broker of the first release does not tell. */
  readonly providerId?: string;
  readonly inputSchemaJson: string;
  readonly readsWorkflowState: boolean;
}

/** What one broker can run. */
export interface Offer {
  readonly routes: string[];
  readonly tools: OfferedTool[];
  /** The permissions of each of its plugins, by principal. */
  readonly plugins: Record<string, readonly string[]>;
}

/** As much of a tool as it takes to queue a call of it. */
export type KnownTool = Pick<Tool, "id" | "definition" | "input"> & {
  readonly provider: { readonly principalId: string };
};

interface BrokersDeps {
  readonly store: Store;
  readonly fleet: Fleet;
  readonly log: Logger;
  readonly place: string;
}

/** What the other brokers can run. */
export class Brokers {
  routes: ReadonlySet<string> = new Set();
  readonly #deps: BrokersDeps;
  readonly #turns = new Sequence();
  readonly #gone = new GracePeriod<number>(REMEMBERED_MS);
  readonly #known = new WeakMap<OfferedTool, KnownTool>();
  #others: { id: number; place: string; offer: Offer }[] = [];
  #published: string | undefined;

  constructor(deps: BrokersDeps) {
    this.#deps = deps;
    deps.store.notices.listen(TOPIC, () => {
      this.read().catch((err: unknown) => deps.log.debug({ err }, "offers_not_read"));
    });
  }

  read(): Promise<void> {
    const { store, fleet } = this.#deps;
    return this.#turns.run(async () => {
      const rows = await store.read((db) => db(TABLE).orderBy("id"));
      if (!rows.some(({ id }) => id === fleet.brokerId)) this.#published = undefined;
      this.#others = rows
        .filter(({ id }) => id !== fleet.brokerId)
        .map((row) => ({ ...row, offer: JSON.parse(row.offer) }));
      this.routes = new Set(this.#others.flatMap(({ offer }) => offer.routes));
    });
  }

  publish(own: () => Offer): Promise<void> {
    const { store, fleet, place } = this.#deps;
    return this.#turns.run(async () => {
      const offer = JSON.stringify(own());
      if (offer === this.#published) return;
      await store.write((db) =>
        db(TABLE).insert({ id: fleet.brokerId, place, offer }).onConflict("id").merge(),
      );
      this.#published = offer;
      store.notices.send(TOPIC);
    });
  }

  /** Drops the brokers that have been gone for long, and this one's earlier runs. */
  async forgetAllBut(live: ReadonlySet<number>): Promise<void> {
    const { store, place } = this.#deps;
    const dead = this.#others.filter(({ id }) => !live.has(id));
    const overdue = this.#gone.overdue(dead.map(({ id }) => id));
    const ids = dead.filter((other) => other.place === place || overdue.has(other.id)).map(({ id }) => id);
    if (ids.length === 0) return;
    await store.write((db) => db(TABLE).whereIn("id", ids).delete());
    store.notices.send(TOPIC);
    await this.read();
  }

  tools(wanted: (id: string) => boolean): KnownTool[] {
    const offered = this.#others.flatMap(({ offer }) => offer.tools).filter(({ id }) => wanted(id));
    return Array.from(new Map(offered.map((tool) => [tool.id, tool])).values(), (tool) => {
      const known = this.#known.get(tool) ?? toKnownTool(tool);
      this.#known.set(tool, known);
      return known;
    });
  }

  permissionsOf(principalId: string): readonly string[] | undefined {
    return this.#others.map(({ offer }) => offer.plugins[principalId]).find(Boolean);
  }
}

function toKnownTool({ id, providerId = "", ...definition }: OfferedTool): KnownTool {
  return {
    id,
    provider: { principalId: providerId },
    definition: create(ToolDefinitionSchema, definition),
    input: { json: definition.inputSchemaJson },
  };
}
