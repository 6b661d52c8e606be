import { DAY_MS } from "../../base/time.js";
import { fromColumn } from "../../store/rows.js";
import { armedOf } from "./armed.js";
import type { Engine, EngineDeps } from "./engine.js";
import { readTriggers } from "./table.js";

/** Loads the engine, and with it CEL and the cron library, once there is a use for it. */
export class Triggers {
  readonly #deps: EngineDeps;
  readonly #stopping = new AbortController();
  #loading: Promise<Engine> | undefined;
  #engine: Engine | undefined;
  #running: Promise<void> | undefined;

  constructor(deps: EngineDeps) {
    this.#deps = deps;
  }

  /** The events after this sequence may yet set off a trigger. */
  get neededAfter(): number {
    return this.#engine?.neededAfter ?? (this.#hasAny() ? 0 : Infinity);
  }

  engine(): Promise<Engine> {
    this.#loading ??= import("./engine.js").then(({ Engine }) => {
      this.#engine = new Engine(this.#deps);
      return this.#engine;
    });
    return this.#loading;
  }

  /** For `tenon status`: what has kept a trigger from firing in the last day, and the webhooks that nobody can reach. */
  async warnings({ hasListener }: { hasListener: boolean }): Promise<string[]> {
    const { store, library } = this.#deps;
    const triggers = library
      .all()
      .flatMap(armedOf)
      .filter(({ isPaused }) => !isPaused);
    if (triggers.length === 0) return [];
    const rows = (await store.read(readTriggers)).filter(
      ({ problem_at }) => (problem_at ?? 0) > Date.now() - DAY_MS,
    );
    return triggers.flatMap(({ workflow, number, kind, row }) => {
      const name = `Trigger ${number} of ${workflow.tool.id}`;
      if (kind === "webhook" && !hasListener)
        return [`${name} is a webhook, and this daemon serves no HTTP. Set http.listen`];
      const { problem, problem_at } =
        rows.find(({ workflow, key }) => workflow === row.workflow && key === row.key) ?? {};
      return problem
        ? [`${name} started no run at ${new Date(problem_at ?? 0).toISOString()}: ${fromColumn(problem)}`]
        : [];
    });
  }

  /** Call it once the plugins run, so that a time that was missed finds its tools. */
  start(): void {
    const runIfNeeded = (): void => {
      if (this.#running || !this.#hasAny()) return;
      this.#running = this.engine().then((engine) => engine.run(this.#stopping.signal));
    };
    this.#deps.library.changes.add(runIfNeeded);
    runIfNeeded();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#running;
  }

  #hasAny(): boolean {
    return this.#deps.library.all().some((workflow) => armedOf(workflow).length > 0);
  }
}
