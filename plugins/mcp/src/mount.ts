import type { Health, PluginContext } from "tenon-sdk";
import { type Catalog, readCatalog } from "./catalog.js";
import { Connection } from "./connection.js";
import { explain } from "./failures.js";
import { adaptMethods } from "./methods.js";
import type { Target } from "./target.js";
import { adaptTool } from "./tools.js";

/** How old a list may get at a server that does not announce its changes. */
const RELIST_MS = 60_000;

/** Keeps the plugin's tools in step with what one server lists. */
export class Mount {
  readonly #context: PluginContext;
  readonly #connection: Connection;
  #catalog: Catalog | undefined;
  #listedAtMs = 0;
  #isListing = false;
  #isStale = false;

  constructor(target: Target, context: PluginContext) {
    this.#context = context;
    this.#connection = new Connection(target, context, () => this.#relist());
  }

  start(): Promise<void> {
    return this.#list();
  }

  stop(): Promise<void> {
    return this.#connection.close();
  }

  async health(): Promise<Health> {
    const health = await this.#connection.health();
    const isOld = this.#catalog?.changesSilently && Date.now() - this.#listedAtMs > RELIST_MS;
    if (health.healthy && !this.#isListing && (this.#isStale || isOld)) this.#relist();
    return health;
  }

  #relist(): void {
    this.#isStale = true;
    if (this.#isListing || !this.#catalog) return;
    this.#list().catch((error: unknown) => {
      // The next health check tries again.
      this.#isStale = true;
      this.#context.log.warn("The tools stay as they were: %s", explain(error));
    });
  }

  async #list(): Promise<void> {
    this.#isListing = true;
    try {
      // A second round sees what changed during the first. A server that changes at every listing gets no third.
      for (let round = 0; round === 0 || (round === 1 && this.#isStale); round++) {
        this.#isStale = false;
        this.#publish(await readCatalog(this.#connection, this.#catalog));
      }
    } finally {
      this.#isListing = false;
      this.#listedAtMs = Date.now();
    }
  }

  #publish(catalog: Catalog): void {
    for (const warning of new Set(catalog.warnings))
      if (!this.#catalog?.warnings.includes(warning)) this.#context.log.warn("%s", warning);
    this.#catalog = catalog;
    const tools = catalog.tools.map((tool) => adaptTool(this.#connection, tool));
    this.#context.setTools({
      ...Object.fromEntries(tools.map((tool) => [tool.name, tool])),
      ...adaptMethods(this.#connection, catalog),
    });
  }
}
