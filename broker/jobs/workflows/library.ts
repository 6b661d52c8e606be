import { hash, randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { create } from "@bufbuild/protobuf";
import type { Knex } from "knex";
import type { Logger } from "pino";
import type { Operation } from "#gen/operations";
import { ToolDefinitionSchema } from "#gen/tools";
import type { TenonError } from "#sdk/errors";
import { asBrokerError, brokerError } from "../../base/errors.js";
import { Listeners } from "../../base/listeners.js";
import { didYouMean } from "../../base/nearest.js";
import { ANY_OBJECT } from "../../base/schemas/schema.js";
import type { WorkerPool } from "../../base/workers/pool.js";
import type { RunTask } from "../../base/workers/task.js";
import { OPERATOR } from "../../policy/access/principal.js";
import type { Work } from "../../store/engine.js";
import { Mirror } from "../../store/mirror.js";
import { fromColumn, toColumn } from "../../store/rows.js";
import { readSetting, writeSetting } from "../../store/settings.js";
import type { Store } from "../../store/store.js";
import type { ToolRegistry } from "../../tools/registry.js";
import type { Execution, Tool, ToolProvider } from "../../tools/tool.js";
import { type Bindings, bind } from "./bindings.js";
import type { Definition } from "./definition.js";
import { NAMESPACE, TOOL_PREFIX } from "./format.js";
import type { Launcher } from "./launcher.js";

const TABLE = "workflows";
/** A setting that changes with each write of the table. */
const VERSION = "workflows_version";

interface Row {
  readonly name: string;
  readonly yaml: string;
  readonly bindings: string | null;
}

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

export function revisionOf(yaml: string): string {
  return hash("sha256", yaml).slice(0, 16);
}

export interface Added {
  readonly definition: Definition;
  readonly tool: Tool;
  readonly bindings: Bindings | undefined;
}

/** The workflows that were added, each of which is a tool. */
export class Library implements ToolProvider {
  readonly name = NAMESPACE;
  readonly origin = "user";
  readonly principalId = OPERATOR.id;
  readonly changes = new Listeners();
  readonly #deps: LibraryDeps;
  readonly #added = new Map<string, Added>();
  /** Each workflow's row as it was last read, even if it does not load. */
  #rows = new Map<string, Row>();
  #version: string | undefined;
  readonly #mirror: Mirror;

  constructor(deps: LibraryDeps) {
    this.#deps = deps;
    this.#mirror = new Mirror(deps.store, TABLE, () => this.#read());
  }

  load(): Promise<void> {
    return this.#mirror.reload();
  }

  /** Loads a change that is stored and not yet known here, if there is one. */
  async catchUp(): Promise<void> {
    if ((await this.#deps.store.read((db) => readSetting(db, VERSION))) !== this.#version) await this.load();
  }

  all(): Added[] {
    return [...this.#added.values()];
  }

  find(name: string): Added | undefined {
    return this.#added.get(name);
  }

  get(name: string): Added {
    const added = this.find(name);
    if (added) return added;
    throw workflowNotFound(name, this.#added.keys());
  }

  async add(definition: Definition, providers: Bindings["providers"], ifRevision?: string): Promise<void> {
    const { name, yaml, triggers } = definition;
    const keys = triggers.map(({ key }) => key);
    await this.#write(async (db) => {
      if (ifRevision !== undefined) await requireRevision(db, definition, ifRevision);
      const bindings = JSON.stringify(await bind(db, keys, providers, await storedBindings(db, name)));
      await db(TABLE)
        .insert({ name, yaml: toColumn(yaml), bindings, added_at: Date.now() })
        .onConflict("name")
        .merge();
      await db("triggers").where({ workflow: name }).whereNotIn("key", keys).delete();
    });
  }

  async setPaused(name: string, isPaused: boolean): Promise<void> {
    await this.#write(async (db) => {
      const before = await storedBindings(db, name);
      if (!before || before.isPaused === isPaused) return;
      // Bound anew, so that nothing fires for the time of the pause.
      const bindings = {
        ...(await bind(db, Object.keys(before.since), before.providers, undefined)),
        isPaused,
      };
      await db(TABLE)
        .where({ name })
        .update({ bindings: JSON.stringify(bindings) });
    });
  }

  async remove(name: string): Promise<void> {
    if ((await this.#write((db) => db(TABLE).where({ name }).delete())) === 0) {
      throw workflowNotFound(name, this.#added.keys());
    }
  }

  execute({ call, tool, input, progress, succeed }: Execution): void {
    const inputJson = String(input);
    const added = this.find(tool.definition.name);
    if (!added) throw workflowNotFound(tool.definition.name, []);
    // A run that changes state, as at its end, still has the progress that it had.
    let reported: Operation["progress"];
    const report = (run: Operation): void => {
      if (run.progress && !isDeepStrictEqual(run.progress, reported)) progress(run.progress);
      reported = run.progress;
    };
    this.#deps.launcher
      .serve(call, added, inputJson, report)
      .then(succeed, (error: unknown) => call.fail(asBrokerError(error)));
  }

  #write<Result>(work: Work<Result>): Promise<Result> {
    return this.#mirror.write(async (db) => {
      await writeSetting(db, VERSION, randomUUID());
      return work(db);
    });
  }

  /** Parses only what has changed. */
  async #read(): Promise<void> {
    const { store, workers, log } = this.#deps;
    const version = await store.read((db) => readSetting(db, VERSION));
    const read: Row[] = await store.read((db) => db(TABLE).select("name", "yaml", "bindings"));
    const rows = new Map(read.map((row) => [row.name, row]));
    const changed = read.filter((row) => !isDeepStrictEqual(row, this.#rows.get(row.name)));
    const loaded = new Map<string, Added>();
    for (const { name, yaml, bindings } of changed) {
      try {
        const known = yaml === this.#rows.get(name)?.yaml ? this.find(name) : undefined;
        const definition =
          known?.definition ??
          (await parse(TOOL_PREFIX + name, fromColumn(yaml), workers.for(this.principalId)));
        loaded.set(name, {
          definition,
          tool: known?.tool ?? this.toolOf(definition),
          bindings: bindings ? JSON.parse(bindings) : undefined,
        });
      } catch (err) {
        log.warn({ err, workflow: name }, "workflow_not_loaded");
      }
    }
    const gone = [...this.#added.keys()].filter((name) => !rows.has(name));
    for (const name of [...gone, ...changed.map((row) => row.name)]) this.#added.delete(name);
    for (const [name, added] of loaded) this.#added.set(name, added);
    [this.#rows, this.#version] = [rows, version];
    if (changed.length + gone.length > 0) this.#publish();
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
    this.changes.emit();
  }
}

/** The same text is no conflict, so a request whose answer was lost can be sent again. */
async function requireRevision(db: Knex, { name, yaml }: Definition, expected: string): Promise<void> {
  const row: Pick<Row, "yaml"> | undefined = await db(TABLE).where({ name }).first("yaml");
  const stored = row && fromColumn(row.yaml);
  if (stored === yaml || (stored === undefined ? "" : revisionOf(stored)) === expected) return;
  const change = stored === undefined ? "was removed" : "has changed";
  const fact = expected === "" ? "exists already" : `${change} since that revision`;
  throw brokerError("WORKFLOW_CHANGED", `The workflow ${name} ${fact}, so nothing was stored`);
}

async function storedBindings(db: Knex, name: string): Promise<Bindings | undefined> {
  const row: Row | undefined = await db(TABLE).where({ name }).first("bindings");
  return row?.bindings ? JSON.parse(row.bindings) : undefined;
}

export function workflowNotFound(name: string, known: Iterable<string>): TenonError {
  const message = `No workflow named "${name.slice(0, 64)}" was added${didYouMean(name, known)}`;
  return brokerError("WORKFLOW_NOT_FOUND", message);
}
