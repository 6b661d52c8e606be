import { isSpecType, type Tool } from "@modelcontextprotocol/server";
import type { ToolDefinition } from "#gen/tools";
import { INSTRUCTIONS, isMcpMethod } from "../../base/mounts/methods.js";
import { matchesPatterns } from "../../base/names.js";
import { type RunTask, runUnbounded } from "../../base/workers/task.js";
import type { BackendTool } from "./backend.js";
import { catalogOf } from "./catalog.js";
import { safeName } from "./names.js";
import { EXPORT_SCHEMA } from "./schemas/export.js";

export interface MenuOptions {
  readonly names?: "safe" | "dotted" | undefined;
  /** Whether `oneOf` and its like stay at the top of an input schema, where model APIs refuse them. */
  readonly schemas?: "flat" | "nested" | undefined;
  /** For clients that drop a tool whose name is longer. */
  readonly maxNameLength?: number | undefined;
  /** Lists only a tool that finds the others, and one that calls them. */
  readonly search?: boolean | undefined;
  /** Patterns of ids, in which `*` stands for any text. Absent offers every tool. */
  readonly tools?: readonly string[] | undefined;
}

export interface Offer {
  readonly tools: readonly BackendTool[];
  /** By id, by safe name and by alias. No two of these kinds can be spelled alike. */
  readonly byName: ReadonlyMap<string, BackendTool>;
  /** Those that serve MCP's other methods. */
  readonly methods: readonly BackendTool[];
}

/** Which tools are offered, and how they look over MCP. It remembers its work, so servers share one. */
export class Menu {
  readonly #options: MenuOptions;
  readonly #offers = new WeakMap<readonly BackendTool[], Offer>();
  readonly #descriptions = new WeakMap<ToolDefinition, Tool>();
  readonly #promptNames = new WeakMap<ToolDefinition, ReadonlyMap<string, string>>();

  constructor(options: MenuOptions = {}) {
    this.#options = options;
  }

  get searches(): boolean {
    return this.#options.search ?? false;
  }

  /** Empty where every tool is offered. */
  get patterns(): readonly string[] {
    return this.#options.tools ?? [];
  }

  admits(id: string): boolean {
    return !this.#options.tools || matchesPatterns(this.#options.tools, id);
  }

  offer(all: readonly BackendTool[]): Offer {
    const known = this.#offers.get(all);
    if (known) return known;
    const admitted = all.filter(({ id }) => this.admits(id));
    const tools = admitted.filter((tool) => !isMcpMethod(tool));
    const namespaces = new Set(admitted.map(({ definition }) => definition.namespace));
    const methods = all.filter(
      (tool) =>
        isMcpMethod(tool) &&
        (tool.definition.name === INSTRUCTIONS
          ? namespaces.has(tool.definition.namespace)
          : this.admits(tool.id)),
    );
    const byName = new Map<string, BackendTool>();
    for (const tool of tools) {
      byName.set(tool.id, tool).set(safeName(tool.id, this.#options.maxNameLength), tool);
      if (tool.alias) byName.set(tool.alias, tool);
    }
    const offer = { tools, byName, methods };
    this.#offers.set(all, offer);
    return offer;
  }

  nameOf({ id, alias }: BackendTool): string {
    return alias && alias.length <= (this.#options.maxNameLength ?? Infinity) ? alias : this.listedName(id);
  }

  /** Of a tool's id, or of a prompt's name behind its namespace and a dot. */
  listedName(id: string): string {
    const { names, maxNameLength } = this.#options;
    return names === "dotted" && id.length <= (maxNameLength ?? Infinity) ? id : safeName(id, maxNameLength);
  }

  /** The name that a prompt has at its own server, from the one that it is listed by. */
  promptOf(tool: BackendTool, listedName: string): string | undefined {
    const { definition } = tool;
    const names =
      this.#promptNames.get(definition) ??
      new Map(
        catalogOf(tool).prompts.map(({ name }) => [this.listedName(`${definition.namespace}.${name}`), name]),
      );
    this.#promptNames.set(definition, names);
    return names.get(listedName);
  }

  async describe(tool: BackendTool, run: RunTask = runUnbounded): Promise<Tool> {
    const known = this.#descriptions.get(tool.definition);
    if (known?.name === this.nameOf(tool)) return known;
    const { title, description, inputSchemaJson, outputSchemaJson, readOnly, idempotent } = tool.definition;
    const { annotations, ...extras } = extrasOf(tool.definition);
    const described: Tool = {
      ...extras,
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
        ...annotations,
      },
    };
    this.#descriptions.set(tool.definition, described);
    return described;
  }
}

/** Clients refuse a whole list for one tool that is not valid. */
function extrasOf({ mcpJson }: ToolDefinition): Pick<Tool, "annotations" | "icons" | "_meta"> {
  if (!mcpJson) return {};
  const { annotations, icons, _meta } = JSON.parse(mcpJson);
  const extras = Object.entries({ annotations, icons, _meta }).filter(
    ([key, value]) =>
      value !== undefined && isSpecType.Tool({ name: "", inputSchema: { type: "object" }, [key]: value }),
  );
  return Object.fromEntries(extras);
}
