import { hash } from "node:crypto";
import { toJsonString } from "@bufbuild/protobuf";
import { ToolDefinitionSchema } from "#gen/tools";
import type { Config } from "../base/config/config.js";
import { Listeners } from "../base/listeners.js";
import { READ_RESOURCE } from "../base/mounts/methods.js";
import { Mirror } from "../store/mirror.js";
import { chunks } from "../store/rows.js";
import type { Store } from "../store/store.js";
import type { Tool } from "./tool.js";

const TABLE = "pinned_tools";

/** The definitions that the operator has accepted, for plugins with `pin_tools`. */
export class Pins {
  readonly changes = new Listeners();
  readonly #config: Config;
  readonly #mirror: Mirror;
  #definitions = new Map<string, string>();

  private constructor(store: Store, config: Config) {
    this.#config = config;
    this.#mirror = new Mirror(store, TABLE, async () => {
      const rows = await store.read((db) => db(TABLE));
      this.#definitions = new Map(
        rows.map(({ plugin, tool, definition }) => [`${plugin} ${tool}`, definition]),
      );
      this.changes.emit();
    });
  }

  static async open(store: Store, config: Config): Promise<Pins> {
    const pins = new Pins(store, config);
    await pins.#mirror.reload();
    return pins;
  }

  allows(tool: Tool): boolean {
    return !this.#config.plugin(tool.provider.name).pinsTools || this.#pinnedOf(tool) === definitionOf(tool);
  }

  compare(tool: Tool): { id: string; pinnedJson: string; presentJson: string; digest: string } {
    const presentJson = definitionOf(tool);
    return {
      id: tool.id,
      pinnedJson: this.#pinnedOf(tool),
      presentJson,
      digest: hash("sha256", presentJson),
    };
  }

  async accept(tools: readonly Tool[]): Promise<void> {
    const rows = tools.map((tool) => ({
      plugin: tool.provider.name,
      tool: tool.id,
      definition: definitionOf(tool),
    }));
    await this.#mirror.write(async (db) => {
      for (const some of chunks(rows)) await db(TABLE).insert(some).onConflict(["plugin", "tool"]).merge();
    });
  }

  async forget(plugin: string): Promise<void> {
    await this.#mirror.write((db) => db(TABLE).where({ plugin }).delete());
  }

  #pinnedOf({ provider, id }: Tool): string {
    return this.#definitions.get(`${provider.name} ${id}`) ?? "";
  }
}

/** Defaults are left out, so a trait that a later version adds changes no pin. */
function definitionOf({ definition }: Tool): string {
  // Resources are data, which comes and goes.
  const pinned = definition.name === READ_RESOURCE ? { ...definition, mcpJson: "" } : definition;
  return toJsonString(ToolDefinitionSchema, pinned, { useProtoFieldName: true });
}
