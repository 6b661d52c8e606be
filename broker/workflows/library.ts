import { create } from "@bufbuild/protobuf";
import type { Logger } from "pino";
import { ToolDefinitionSchema } from "#gen/tools";
import { Code, TenonError } from "#sdk/errors";
import { OPERATOR } from "../access/principal.js";
import { didYouMean } from "../nearest.js";
import { compileSchema } from "../schemas/schema.js";
import { fromColumn, toColumn } from "../store/rows.js";
import type { Store } from "../store/store.js";
import { asBrokerError } from "../tools/errors.js";
import type { ToolRegistry } from "../tools/registry.js";
import type { Execution, Tool, ToolProvider } from "../tools/tool.js";
import { Sequence } from "../waiting.js";
import type { Definition } from "./definition.js";
import { NAMESPACE, TOOL_PREFIX } from "./format.js";
import type { Launcher } from "./launcher.js";

const TABLE = "workflows";

export interface LibraryParts {
  readonly store: Store;
  readonly registry: ToolRegistry;
  readonly launcher: Launcher;
  readonly log: Logger;
}

/** CEL is loaded with the first workflow. */
export async function parse(fileName: string, yaml: string): Promise<Definition> {
  return (await import("./definition.js")).parseDefinition(fileName, yaml);
}

/** The workflows that were added, each of which is a tool. */
export class Library implements ToolProvider {
  readonly name = NAMESPACE;
  readonly origin = "user";
  readonly principalId = OPERATOR.id;
  readonly #parts: LibraryParts;
  readonly #added = new Map<string, { definition: Definition; tool: Tool }>();
  readonly #changes = new Sequence();

  constructor(parts: LibraryParts) {
    this.#parts = parts;
  }

  async load(): Promise<void> {
    const { store, log } = this.#parts;
    const rows: { name: string; yaml: string }[] = await store.read((db) => db(TABLE).select("name", "yaml"));
    for (const { name, yaml } of rows) {
      try {
        this.#keep(await parse(TOOL_PREFIX + name, fromColumn(yaml)));
      } catch (err) {
        log.warn({ err, workflow: name }, "workflow_not_loaded");
      }
    }
    this.#publish();
  }

  find(name: string): Definition | undefined {
    return this.#added.get(name)?.definition;
  }

  add(definition: Definition): Promise<void> {
    const row = { name: definition.name, yaml: toColumn(definition.file.text), added_at: Date.now() };
    return this.#changes.run(async () => {
      await this.#parts.store.write((db) => db(TABLE).insert(row).onConflict("name").merge());
      this.#keep(definition);
      this.#publish();
    });
  }

  remove(name: string): Promise<void> {
    return this.#changes.run(async () => {
      if ((await this.#parts.store.write((db) => db(TABLE).where({ name }).delete())) === 0) {
        throw workflowNotFound(name, this.#added.keys());
      }
      this.#added.delete(name);
      this.#publish();
    });
  }

  execute({ call, tool, inputJson, progress, succeed }: Execution): void {
    const definition = this.find(tool.definition.name);
    if (!definition) throw workflowNotFound(tool.definition.name, []);
    this.#parts.launcher
      .serve(call, definition, inputJson, (run) => run.progress && progress(run.progress))
      .then(succeed, (error: unknown) => call.fail(asBrokerError(error)));
  }

  #keep(definition: Definition): void {
    this.#added.set(definition.name, { definition, tool: this.toolOf(definition) });
  }

  toolOf({ name, description, inputSchema, inputSchemaJson }: Definition): Tool {
    return {
      id: TOOL_PREFIX + name,
      provider: this,
      definition: create(ToolDefinitionSchema, {
        namespace: NAMESPACE,
        category: NAMESPACE,
        name,
        description,
        inputSchemaJson,
      }),
      registeredNamespace: NAMESPACE,
      input: inputSchema,
      output: compileSchema(""),
    };
  }

  #publish(): void {
    this.#parts.registry.set(
      this,
      Array.from(this.#added.values(), ({ tool }) => tool),
    );
  }
}

export function workflowNotFound(name: string, known: Iterable<string>): TenonError {
  const message = `No workflow named "${name.slice(0, 64)}" was added${didYouMean(name, known)}`;
  return new TenonError(Code.NotFound, message, { reason: "WORKFLOW_NOT_FOUND" });
}
