import type { Logger } from "pino";
import { Listeners } from "../base/listeners.js";
import type { Tool, ToolProvider } from "./tool.js";

/** Every provider's tools, and which of them answers to each id. */
export class ToolRegistry {
  readonly changes = new Listeners();
  /** The aliases have changed, and the tools have not. */
  readonly renamings = new Listeners();
  readonly #log: Logger;
  readonly #claims = new Map<ToolProvider, readonly Tool[]>();
  #pluginNames: ReadonlySet<string> = new Set();
  #winners = new Map<string, Tool>();
  #sorted: readonly Tool[] | undefined;

  constructor(log: Logger) {
    this.#log = log;
  }

  get(id: string): Tool | undefined {
    return this.#winners.get(id);
  }

  /** Ordered by id. */
  list(): readonly Tool[] {
    this.#sorted ??= [...this.#winners.values()].sort((a, b) => (a.id < b.id ? -1 : 1));
    return this.#sorted;
  }

  /** Replaces all of the provider's tools. */
  set(provider: ToolProvider, tools: readonly Tool[]): void {
    if (tools.length > 0) this.#claims.set(provider, tools);
    else this.#claims.delete(provider);
    this.#settle();
  }

  /** Each installed plugin owns the namespace of its name, loaded or not. */
  reserveNamespaces(pluginNames: Iterable<string>): void {
    this.#pluginNames = new Set(pluginNames);
    this.#settle();
  }

  /** The ids that the provider answers to, why it does not answer to its others, and what it displaces. */
  report(provider: ToolProvider): { ids: string[]; warnings: string[] } {
    const ids: string[] = [];
    const warnings: string[] = [];
    const builtIn = [...this.#claims].flatMap(([{ origin }, tools]) => (origin === "builtin" ? tools : []));
    const displaceable = new Set(provider.origin === "user" ? builtIn.map(({ id }) => id) : []);
    for (const tool of this.#claims.get(provider) ?? []) {
      const winner = this.#winners.get(tool.id);
      if (winner === tool) {
        ids.push(tool.id);
        if (displaceable.has(tool.id))
          warnings.push(`Tool ${tool.id} displaces the built-in tool of that id, for every caller`);
      } else if (winner && !this.#trespasses(tool)) {
        warnings.push(`Tool ${tool.id} is not used: the plugin ${winner.provider.name} has one of that id`);
      } else {
        warnings.push(`Tool ${tool.id} was left out: its namespace is the name of another plugin`);
      }
    }
    return { ids: ids.sort(), warnings };
  }

  /** Built-in tools are exempt, or a user's plugin named after their namespace would remove them all. */
  #trespasses({ definition: { namespace }, provider }: Tool): boolean {
    return provider.origin === "user" && namespace !== provider.name && this.#pluginNames.has(namespace);
  }

  #settle(): void {
    const winners = new Map<string, Tool>();
    let added = false;
    for (const provider of [...this.#claims.keys()].sort(byPrecedence)) {
      for (const tool of this.#claims.get(provider) ?? []) {
        if (winners.has(tool.id) || this.#trespasses(tool)) continue;
        winners.set(tool.id, tool);
        if (this.#winners.get(tool.id) === tool) continue;
        added = true;
        const { category, title, name } = tool.definition;
        this.#log.info(
          {
            tool_id: tool.id,
            category,
            name: title || name,
            path_type: provider.origin,
            plugin: provider.name,
          },
          "tool_registered",
        );
      }
    }
    if (!added && winners.size === this.#winners.size) return;
    this.#winners = winners;
    this.#sorted = undefined;
    this.changes.emit();
  }
}

/** Users' plugins before built-in ones, and then by name. */
function byPrecedence(a: ToolProvider, b: ToolProvider): number {
  if (a.origin !== b.origin) return a.origin === "user" ? -1 : 1;
  return a.name < b.name ? -1 : 1;
}
