import type { Logger } from "pino";
import type { Operation } from "#gen/operations";
import type { RunWorkflowRequest, WorkflowSource } from "#gen/workflows";
import type { Limits } from "../../base/config/limits.js";
import { invalidRequest } from "../../base/errors.js";
import type { PageRequest } from "../../base/paging.js";
import { missingPermission, type Principal } from "../../policy/access/principal.js";
import { retryDuringOutage } from "../../store/outage.js";
import type { Store } from "../../store/store.js";
import type { Dispatcher } from "../../tools/dispatcher.js";
import { pageOfTools } from "../../tools/listing.js";
import { checkInput } from "../../tools/payload.js";
import type { ToolRegistry } from "../../tools/registry.js";
import type { Tool } from "../../tools/tool.js";
import type { Operations, RunningOperation } from "../operations/operations.js";
import { checkTools } from "./check.js";
import type { Definition } from "./definition.js";
import { Execution } from "./execution.js";
import { NAMESPACE, TOOL_PREFIX } from "./format.js";
import { Journal } from "./journal.js";
import { Launcher, type Starter } from "./launcher.js";
import { Library, parse, workflowNotFound } from "./library.js";
import { readRunInput } from "./run-input.js";
import { Runs } from "./runs.js";
import { StepCalls } from "./step-calls.js";

interface WorkflowsParts {
  readonly store: Store;
  readonly registry: ToolRegistry;
  readonly dispatcher: Dispatcher;
  readonly operations: Operations;
  readonly limits: Limits;
  readonly log: Logger;
}

/** Checks, keeps and runs workflows. */
export class Workflows {
  readonly runs: Runs;
  readonly #parts: WorkflowsParts;
  readonly #launcher: Launcher;
  readonly #library: Library;

  private constructor(parts: WorkflowsParts) {
    const { store, operations, limits } = parts;
    this.runs = new Runs(store, operations);
    this.#parts = parts;
    this.#launcher = new Launcher(operations, limits);
    this.#library = new Library({ ...parts, launcher: this.#launcher });
    operations.define(NAMESPACE, {
      concurrency: limits.maxRunningOperations,
      resumable: true,
      permission: "tools.call",
      run: (run) => this.#execute(run),
    });
  }

  static async open(parts: WorkflowsParts): Promise<Workflows> {
    const workflows = new Workflows(parts);
    await workflows.#library.load();
    return workflows;
  }

  /** Judges it as it would be once added, so it may call itself. */
  async check(principal: Principal, source: WorkflowSource | undefined): Promise<Definition> {
    const definition = await parseSource(source);
    this.#checkTools(definition, principal, this.#library.toolOf(definition));
    return definition;
  }

  async add(principal: Principal, source: WorkflowSource | undefined): Promise<Definition> {
    const definition = await this.check(principal, source);
    await this.#library.add(definition);
    return definition;
  }

  remove(name: string): Promise<void> {
    return this.#library.remove(name);
  }

  list(principal: Principal, request: PageRequest): { definitions: Definition[]; nextPageToken: string } {
    const { tools, nextPageToken } = pageOfTools(this.#addedFor(principal), { ...request, category: "" });
    return {
      definitions: tools.flatMap(({ definition }) => this.#library.find(definition.name) ?? []),
      nextPageToken,
    };
  }

  /** Resolves once the run is on disk. */
  async start(starter: Starter, { workflow, inputJson, stackId }: RunWorkflowRequest): Promise<Operation> {
    const { limits } = this.#parts;
    let definition: Definition;
    if (workflow.case === "name") definition = this.#added(starter.principal, workflow.value);
    else {
      definition = await parseSource(workflow.value);
      this.#checkTools(definition, starter.principal);
    }
    const checked = checkInput(this.#library.toolOf(definition), inputJson, limits);
    return this.#launcher.start(starter, definition, { inputJson: checked, stackId });
  }

  async #execute(run: RunningOperation): Promise<string> {
    const { store, operations, limits } = this.#parts;
    const { yaml, inputs } = readRunInput(run);
    const added = this.#library.find(run.name);
    const definition = added?.file.text === yaml ? added : await parse(run.name, yaml);
    const journal = await retryDuringOutage(run.signal, () => Journal.open(store, run, definition));
    return new Execution({
      definition,
      inputs,
      journal,
      calls: new StepCalls(operations, run),
      limits,
    }).run();
  }

  #checkTools(definition: Definition, principal: Principal, ...more: Tool[]): void {
    const { dispatcher, operations } = this.#parts;
    const tools = [...operations.toolsElsewhere(principal), ...dispatcher.toolsFor(principal), ...more];
    checkTools(
      definition,
      new Map(tools.map(({ id, input }) => [id, input])),
      this.#parts.limits.maxJsonDepth,
    );
  }

  #addedFor(principal: Principal): Tool[] {
    return this.#parts.dispatcher.toolsFor(principal).filter(({ provider }) => provider === this.#library);
  }

  #added(principal: Principal, name: string): Definition {
    const id = TOOL_PREFIX + name.slice(0, 200);
    if (!principal.permissions.mayCall(id)) throw missingPermission(principal, `tools.call:${id}`);
    const definition = this.#library.find(name);
    if (definition) return definition;
    throw workflowNotFound(
      name,
      this.#addedFor(principal).map((tool) => tool.definition.name),
    );
  }
}

function parseSource(source: WorkflowSource | undefined): Promise<Definition> {
  if (!source) throw invalidRequest("The request holds no workflow");
  return parse(source.fileName.slice(-200) || "workflow", source.yaml);
}
