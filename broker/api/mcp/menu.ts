import type { Tool } from "@modelcontextprotocol/server";
import type { ToolDefinition } from "#gen/tools";
import { matchesPatterns } from "../../base/names.js";
import { type RunTask, runUnbounded } from "../../base/workers/task.js";
import type { BackendTool } from "./backend.js";
import { safeName } from "./names.js";
import { EXPORT_SCHEMA } from "./schemas/export.js";

export interface MenuOptions {
  readonly names?: "safe" | "dotted" | undefined;
  /** Whether `oneOf` and its like stay at the top of an input schema, where model APIs refuse them. */
  readonly schemas?: "flat" | "nested" | undefined;
  /** Patterns of ids, in which `*` stands for any text. Absent offers every tool. */
  readonly tools?: readonly string[] | undefined;
}

export interface Offer {
  readonly tools: readonly BackendTool[];
  /** By id, by safe name and by alias. No two of these kinds can be spelled alike. */
  readonly byName: ReadonlyMap<string, BackendTool>;
}

/** Which tools are offered, and how they look over MCP. It remembers its work, so servers share one. */
export class Menu {
  readonly #options: MenuOptions;
  readonly #offers = new WeakMap<readonly BackendTool[], Offer>();
  readonly #descriptions = new WeakMap<ToolDefinition, Tool>();

  constructor(options: MenuOptions = {}) {
    this.#options = options;
  }

  admits(id: string): boolean {
    return !this.#options.tools || matchesPatterns(this.#options.tools, id);
  }

  offer(all: readonly BackendTool[]): Offer {
    const known = this.#offers.get(all);
    if (known) return known;
    const tools = all.filter(({ id }) => this.admits(id));
    const byName = new Map<string, BackendTool>();
    for (const tool of tools) {
      byName.set(tool.id, tool).set(safeName(tool.id), tool);
      if (tool.alias) byName.set(tool.alias, tool);
    }
    const offer = { tools, byName };
    this.#offers.set(all, offer);
    return offer;
  }

  nameOf({ id, alias }: BackendTool): string {
    return alias || (this.#options.names === "dotted" ? id : safeName(id));
  }

  async describe(tool: BackendTool, run: RunTask = runUnbounded): Promise<Tool> {
    const known = this.#descriptions.get(tool.definition);
    if (known?.name === this.nameOf(tool)) return known;
    const { title, description, inputSchemaJson, outputSchemaJson, readOnly, idempotent } = tool.definition;
    const described: Tool = {
      name: this.nameOf(tool),
      title: title || tool.id,
      description: description || title || tool.id,
      inputSchema: await run(EXPORT_SCHEMA, { json: inputSchemaJson, form: this.#options.schemas ?? "flat" }),
      ...(outputSchemaJson && {
        outputSchema: await run(EXPORT_SCHEMA, { json: outputSchemaJson, form: "output" }),
      }),
      annotations: {
        readOnlyHint: readOnly,
        idempotentHint: idempotent || readOnly,
        ...((readOnly || tool.definition.destructive) && { destructiveHint: tool.definition.destructive }),
      },
    };
    this.#descriptions.set(tool.definition, described);
    return described;
  }
}
