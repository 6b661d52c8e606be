import type { Logger } from "pino";
import type { Operation } from "#gen/operations";
import type { RunWorkflowRequest, WorkflowSource } from "#gen/workflows";
import type { Limits } from "../../base/config/limits.js";
import { invalidRequest } from "../../base/errors.js";
import { FairShare } from "../../base/fair-share.js";
import type { MemoryBudget } from "../../base/memory-budget.js";
import type { PageRequest } from "../../base/paging.js";
import type { WorkerPool } from "../../base/workers/pool.js";
import type { Caller } from "../../policy/access/caller.js";
import type { Admission } from "../../policy/admission.js";
import { retryDuringOutage } from "../../store/outage.js";
import type { Store } from "../../store/store.js";
import type { Dispatcher } from "../../tools/dispatcher.js";
import { pageOfTools } from "../../tools/listing.js";
import { checkInput } from "../../tools/payload.js";
import type { ToolRegistry } from "../../tools/registry.js";
import type { Tool } from "../../tools/tool.js";
import type { Operations, RunningOperation } from "../operations/operations.js";
import type { Definition } from "./definition.js";
import { NAMESPACE, TOOL_PREFIX } from "./format.js";
import { Journal } from "./journal.js";
import { Launcher } from "./launcher.js";
import { Library, parse, workflowNotFound } from "./library.js";
import { readRunInput } from "./run-input.js";
import { Runs } from "./runs.js";
import { StepCalls } from "./step-calls.js";

interface WorkflowsDeps {
  readonly store: Store;
  readonly registry: ToolRegistry;
  readonly admission: Admission;
  readonly dispatcher: Dispatcher;
  readonly operations: Operations;
  readonly limits: Limits;
  readonly budget: MemoryBudget;
  readonly workers: WorkerPool;
  readonly log: Logger;
}

/** Checks, keeps and runs workflows. */
export class Workflows {
  readonly runs: Runs;
  readonly #deps: WorkflowsDeps;
  readonly #launcher: Launcher;
  readonly #library: Library;
  readonly #rendering = new FairShare({ capacity: Infinity, maxPerOwner: 1 });

  private constructor(deps: WorkflowsDeps) {
    const { store, operations, limits } = deps;
    this.runs = new Runs(store, operations);
    this.#deps = deps;
    this.#launcher = new Launcher(operations, limits, deps.workers);
    this.#library = new Library({ ...deps, launcher: this.#launcher });
    operations.define(NAMESPACE, {
      concurrency: limits.maxRunningOperations,
      resumable: true,
      needs: "tools.call",
      run: (run) => this.#execute(run),
    });
  }

  static async open(deps: WorkflowsDeps): Promise<Workflows> {
    const workflows = new Workflows(deps);
    await workflows.#library.load();
    return workflows;
  }

  /** Judges it as it would be once added, so it may call itself. */
  async check(caller: Caller, source: WorkflowSource | undefined): Promise<Definition> {
    const definition = await this.#parse(caller, source);
    await this.#checkTools(definition, caller, this.#library.toolOf(definition));
    return definition;
  }

  async add(caller: Caller, source: WorkflowSource | undefined): Promise<Definition> {
    const definition = await this.check(caller, source);
    await this.#library.add(definition);
    return definition;
  }

  remove(name: string): Promise<void> {
    return this.#library.remove(name);
  }

  list(caller: Caller, request: PageRequest): { definitions: Definition[]; nextPageToken: string } {
    const { tools, nextPageToken } = pageOfTools(this.#addedFor(caller), { ...request, category: "" });
    return {
      definitions: tools.flatMap(({ definition }) => this.#library.find(definition.name) ?? []),
      nextPageToken,
    };
  }

  /** Resolves once the run is on disk. */
  async start(caller: Caller, { workflow, inputJson, stackId }: RunWorkflowRequest): Promise<Operation> {
    let definition: Definition;
    if (workflow.case === "name") definition = this.#added(caller, workflow.value);
    else {
      definition = await this.#parse(caller, workflow.value);
      await this.#checkTools(definition, caller);
    }
    const checked = await checkInput(
      this.#library.toolOf(definition),
      inputJson,
      { owner: caller.principal.id },
      this.#deps,
    );
    const inline = workflow.case !== "name" || undefined;
    return this.#launcher.start(caller, definition, { inputJson: checked, stackId, inline });
  }

  async #execute(run: RunningOperation): Promise<string> {
    const { store, operations, limits, workers } = this.#deps;
    const runTask = workers.for(run.caller.principal.id, run.signal);
    const { yaml, inputsJson, inline = false } = readRunInput(run);
    const added = this.#library.find(run.name);
    const definition = added?.yaml === yaml ? added : await parse(run.name, yaml, runTask);
    const { Execution } = await import("./execution.js");
    const journal = await retryDuringOutage(run.signal, () => Journal.open(store, run, definition));
    // From here on the run only waits for its steps, which take slots of their own.
    operations.releaseSlot(run.id);
    return new Execution({
      memory: run.memory,
      definition,
      inputsJson,
      runTask,
      journal,
      calls: new StepCalls({ ...this.#deps, rendering: this.#rendering }, run, inline),
      limits,
    }).run();
  }

  #parse({ principal }: Caller, source: WorkflowSource | undefined): Promise<Definition> {
    if (!source) throw invalidRequest("The request holds no workflow");
    return parse(
      source.fileName.slice(-200) || "workflow",
      source.yaml,
      this.#deps.workers.for(principal.id),
    );
  }

  async #checkTools(definition: Definition, caller: Caller, ...more: Tool[]): Promise<void> {
    const { dispatcher, operations, limits, workers } = this.#deps;
    const { checkTools } = await import("./check.js");
    const tools = [...operations.toolsElsewhere(caller), ...dispatcher.toolsFor(caller), ...more];
    const schemas = new Map(tools.map(({ id, input }) => [id, input]));
    await checkTools(definition, schemas, limits.maxJsonDepth, workers.for(caller.principal.id));
  }

  #addedFor(caller: Caller): Tool[] {
    return this.#deps.dispatcher.toolsFor(caller).filter(({ provider }) => provider === this.#library);
  }

  #added(caller: Caller, name: string): Definition {
    this.#deps.admission.admit({ caller, needs: { tool: TOOL_PREFIX + name }, rate: "free" });
    const definition = this.#library.find(name);
    if (definition) return definition;
    throw workflowNotFound(
      name,
      this.#addedFor(caller).map((tool) => tool.definition.name),
    );
  }
}
