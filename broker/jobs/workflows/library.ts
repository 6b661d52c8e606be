import { isDeepStrictEqual } from "node:util";
import { create } from "@bufbuild/protobuf";
import type { Logger } from "pino";
import type { Operation } from "#gen/operations";
import { ToolDefinitionSchema } from "#gen/tools";
import type { TenonError } from "#sdk/errors";
import { asBrokerError, brokerError } from "../../base/errors.js";
import { didYouMean } from "../../base/nearest.js";
import { ANY_OBJECT } from "../../base/schemas/schema.js";
import type { WorkerPool } from "../../base/workers/pool.js";
import type { RunTask } from "../../base/workers/task.js";
import { OPERATOR } from "../../policy/access/principal.js";
import { Mirror } from "../../store/mirror.js";
import { fromColumn, toColumn } from "../../store/rows.js";
import type { Store } from "../../store/store.js";
import type { ToolRegistry } from "../../tools/registry.js";
import type { Execution, Tool, ToolProvider } from "../../tools/tool.js";
import type { Definition } from "./definition.js";
import { NAMESPACE, TOOL_PREFIX } from "./format.js";
import type { Launcher } from "./launcher.js";

const TABLE = "workflows";

interface LibraryDeps {
  readonly store: Store;
  readonly registry: ToolRegistry;
  readonly launcher: Launcher;
  readonly workers: WorkerPool;
  readonly log: Logger;
}

/** CEL is loaded with the first workflow. */
export async function parse(fileName: string, yaml: string, run: RunTask): Promise<Definition> {
  const { READ_WORKFLOW } = await import("./definition.js");
  return run(READ_WORKFLOW, { fileName, yaml });
}

/** The workflows that were added, each of which is a tool. */
export class Library implements ToolProvider {
  readonly name = NAMESPACE;
  readonly origin = "user";
  readonly principalId = OPERATOR.id;
  readonly #deps: LibraryDeps;
  readonly #added = new Map<string, { definition: Definition; tool: Tool }>();
  /** Each workflow's text as it was last read, even if it does not load. */
  #texts = new Map<string, string>();
  readonly #mirror: Mirror;

  constructor(deps: LibraryDeps) {
    this.#deps = deps;
    this.#mirror = new Mirror(deps.store, TABLE, () => this.#read());
  }

  load(): Promise<void> {
    return this.#mirror.reload();
  }

  find(name: string): Definition | undefined {
    return this.#added.get(name)?.definition;
  }

  async add(definition: Definition): Promise<void> {
    const row = { name: definition.name, yaml: toColumn(definition.yaml), added_at: Date.now() };
    await this.#mirror.write((db) => db(TABLE).insert(row).onConflict("name").merge());
  }

  async remove(name: string): Promise<void> {
    if ((await this.#mirror.write((db) => db(TABLE).where({ name }).delete())) === 0) {
      throw workflowNotFound(name, this.#added.keys());
    }
  }

  execute({ call, tool, inputJson, progress, succeed }: Execution): void {
    const definition = this.find(tool.definition.name);
    if (!definition) throw workflowNotFound(tool.definition.name, []);
    // A run that changes state, as at its end, still has the progress that it had.
    let reported: Operation["progress"];
    const report = (run: Operation): void => {
      if (run.progress && !isDeepStrictEqual(run.progress, reported)) progress(run.progress);
      reported = run.progress;
    };
    this.#deps.launcher
      .serve(call, definition, inputJson, report)
      .then(succeed, (error: unknown) => call.fail(asBrokerError(error)));
  }

  /** Parses only what has changed. */
  async #read(): Promise<void> {
    const { store, workers, log } = this.#deps;
    const rows: { name: string; yaml: string }[] = await store.read((db) => db(TABLE).select("name", "yaml"));
    const texts = new Map(rows.map(({ name, yaml }) => [name, fromColumn(yaml)]));
    if (isDeepStrictEqual(texts, this.#texts)) return;
    for (const name of this.#added.keys()) if (!texts.has(name)) this.#added.delete(name);
    for (const [name, yaml] of texts) {
      if (yaml === this.#texts.get(name)) continue;
      try {
        const definition = await parse(TOOL_PREFIX + name, yaml, workers.for(this.principalId));
        this.#added.set(name, { definition, tool: this.toolOf(definition) });
      } catch (err) {
        this.#added.delete(name);
        log.warn({ err, workflow: name }, "workflow_not_loaded");
      }
    }
    this.#texts = texts;
    this.#publish();
  }

  toolOf({ name, description, inputSchema }: Definition): Tool {
    return {
      id: TOOL_PREFIX + name,
      provider: this,
      definition: create(ToolDefinitionSchema, {
        namespace: NAMESPACE,
        category: NAMESPACE,
        name,
        description,
        inputSchemaJson: inputSchema.json,
      }),
      registeredNamespace: NAMESPACE,
      input: inputSchema,
      output: ANY_OBJECT,
    };
  }

  #publish(): void {
    this.#deps.registry.set(
      this,
      Array.from(this.#added.values(), ({ tool }) => tool),
    );
  }
}

export function workflowNotFound(name: string, known: Iterable<string>): TenonError {
  const message = `No workflow named "${name.slice(0, 64)}" was added${didYouMean(name, known)}`;
  return brokerError("WORKFLOW_NOT_FOUND", message);
}
