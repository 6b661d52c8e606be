import type { Logger } from "pino";
import type { Operation } from "#gen/operations";
import type { RunWorkflowRequest, WorkflowSource } from "#gen/workflows";
import type { Limits } from "../../base/config/limits.js";
import { asBrokerError, hasReason, invalidRequest } from "../../base/errors.js";
import { FairShare } from "../../base/fair-share.js";
import type { MemoryBudget } from "../../base/memory-budget.js";
import type { PageRequest } from "../../base/paging.js";
import type { WorkerPool } from "../../base/workers/pool.js";
import { type Caller, newCaller } from "../../policy/access/caller.js";
import { OPERATOR } from "../../policy/access/principal.js";
import type { Admission } from "../../policy/admission.js";
import type { Approvals } from "../../policy/approvals/approvals.js";
import type { Rules } from "../../policy/rules/rules.js";
import type { Secrets } from "../../policy/secrets/secrets.js";
import { retryDuringOutage } from "../../store/outage.js";
import type { Store } from "../../store/store.js";
import type { Dispatcher } from "../../tools/dispatcher.js";
import { Entry } from "../../tools/entry.js";
import type { History } from "../../tools/history/history.js";
import { pageOfTools } from "../../tools/listing.js";
import { checkInput } from "../../tools/payload.js";
import type { ToolRegistry } from "../../tools/registry.js";
import type { Tool } from "../../tools/tool.js";
import type { Operations, RunningOperation } from "../operations/operations.js";
import type { Definition, Fault, Inspection, Source } from "./definition.js";
import { NAMESPACE, TOOL_PREFIX } from "./format.js";
import { Journal } from "./journal.js";
import { Launcher, type Runnable } from "./launcher.js";
import { type Added, Library, parse, workflowNotFound } from "./library.js";
import { readRunInput } from "./run-input.js";
import { Runs } from "./runs.js";
import { StepCalls } from "./step-calls.js";
import { StepReads } from "./step-reads.js";
import { readSteps } from "./step-table.js";
import { leakingSteps, missingSecrets, problemsOf } from "./warnings.js";

interface WorkflowsDeps {
  readonly store: Store;
  readonly registry: ToolRegistry;
  readonly admission: Admission;
  readonly dispatcher: Dispatcher;
  readonly operations: Operations;
  readonly secrets: Secrets;
  readonly rules: Rules;
  readonly history: History;
  readonly approvals: Approvals;
  readonly limits: Limits;
  readonly budget: MemoryBudget;
  readonly workers: WorkerPool;
  readonly log: Logger;
}

/** Checks, keeps and runs workflows. */
export class Workflows {
  readonly runs: Runs;
  readonly #deps: WorkflowsDeps;
  readonly launcher: Launcher;
  readonly library: Library;
  readonly #rendering = new FairShare({ capacity: Infinity, maxPerOwner: 1 });

  private constructor(deps: WorkflowsDeps) {
    const { store, operations, limits } = deps;
    this.runs = new Runs(store, operations);
    this.#deps = deps;
    this.launcher = new Launcher(operations, limits, deps.workers);
    this.library = new Library({ ...deps, launcher: this.launcher });
    operations.define(NAMESPACE, {
      concurrency: limits.maxRunningOperations,
      resumable: true,
      needs: "tools.call",
      run: (run) => this.#execute(run),
    });
  }

  static async open(deps: WorkflowsDeps): Promise<Workflows> {
    const workflows = new Workflows(deps);
    await workflows.library.load();
    return workflows;
  }

  /** Judges it as it would be once added, so it may call itself. */
  async check(caller: Caller, source: WorkflowSource | undefined): Promise<Definition> {
    const definition = await this.#parse(caller, source);
    await this.#refuse(caller, definition, await this.#faultsOnceAdded(caller, definition));
    return definition;
  }

  /** As `check`, but it gives the problems, and what could be read in spite of them. */
  async inspect(caller: Caller, source: WorkflowSource | undefined): Promise<Inspection> {
    const { INSPECT_WORKFLOW, LOCATE_FAULTS } = await import("./definition.js");
    const run = this.#deps.workers.for(caller.principal.id);
    const file = fileOf(source);
    const { definition, problems } = await run(INSPECT_WORKFLOW, file);
    if (!definition || problems.length > 0) return { definition, problems };
    const faults = await this.#faultsOnceAdded(caller, definition);
    return { definition, problems: faults.length > 0 ? await run(LOCATE_FAULTS, { ...file, faults }) : [] };
  }

  /** As it is stored now, even if another broker has only just changed it. */
  async get(caller: Caller, name: string): Promise<Definition> {
    await this.library.catchUp();
    return this.#added(caller, name).definition;
  }

  /** What is no fault, and yet may keep it from working or make it unsafe. Only the operator hears of secrets. */
  warningsOf(caller: Caller, definition: Definition): string[] {
    const missing = caller.senderId === OPERATOR.id ? missingSecrets(definition, this.#deps.secrets) : [];
    return [...missing, ...leakingSteps(definition)];
  }

  /** What keeps an added workflow from running as things are now. */
  problems(): string[] {
    return this.library
      .all()
      .flatMap((added) => problemsOf(added, this.#deps.secrets, (id) => this.#providerOf(id)));
  }

  async add(caller: Caller, source: WorkflowSource | undefined, ifRevision?: string): Promise<Definition> {
    const definition = await this.check(caller, source);
    const tools = [...definition.steps.values()]
      .filter(({ secretKeys }) => secretKeys.length > 0)
      .map(({ entry }) => entry.tool);
    await this.library.add(
      definition,
      Object.fromEntries(tools.map((id) => [id, this.#providerOf(id) ?? ""])),
      ifRevision,
    );
    return definition;
  }

  async remove(name: string): Promise<void> {
    await this.library.remove(name);
    await this.#deps.secrets.forget(TOOL_PREFIX + name);
  }

  list(caller: Caller, request: PageRequest): { definitions: Definition[]; nextPageToken: string } {
    const { tools, nextPageToken } = pageOfTools(this.#addedFor(caller), { ...request, category: "" });
    return {
      definitions: tools.flatMap(({ definition }) => this.library.find(definition.name)?.definition ?? []),
      nextPageToken,
    };
  }

  /** Resolves once the run is on disk. */
  async start(caller: Caller, { workflow, inputJson, stackId }: RunWorkflowRequest): Promise<Operation> {
    const runnable: Runnable =
      workflow.case === "name"
        ? this.#added(caller, workflow.value)
        : { definition: await this.#parse(caller, workflow.value), inline: true };
    const { definition } = runnable;
    if (runnable.inline)
      await this.#refuse(caller, definition, await this.#faultsOfTools(definition, caller));
    const checked = await checkInput(
      this.library.toolOf(definition),
      inputJson,
      { owner: caller.principal.id },
      this.#deps,
    );
    if (runnable.inline) return this.launcher.start(caller, runnable, { inputJson: checked, stackId });
    const call = { owner: caller.principal.id, inputJson: checked };
    await this.#deps.admission.admit({
      caller,
      needs: "anyone",
      rate: "free",
      tool: this.library.toolOf(definition),
      call,
    });
    return this.launcher.start(caller, runnable, { inputJson: checked, stackId, isUnjudged: true });
  }

  /** Has the rules judge a run that has not begun as a call of its tool. It throws while a person has yet to decide. */
  async #judge(
    { id, caller, stackId, wasHeld }: RunningOperation,
    tool: Tool,
    inputJson: string,
  ): Promise<void> {
    const { store, rules, admission, approvals, history } = this.#deps;
    if ((rules.isEmpty && !wasHeld) || (await store.read((db) => readSteps(db, id))).length > 0) return;
    const call = new Entry(caller.principal.id, { tool: tool.id, inputJson, wasHeld });
    call.input = inputJson;
    const ask = async (): Promise<void> => {
      call.approval = await approvals.take({ caller, tool, stackId, inputJson, verdict: call.verdict }, id);
      if (call.approval?.denial) throw call.approval.denial;
    };
    const judged = { toolId: tool.id, tool, caller, operationId: id, entry: call };
    try {
      await admission.admit({ caller, needs: "anyone", rate: "free", tool, call, ask });
    } catch (error) {
      if (hasReason(error, "DENIED_BY_RULE", "APPROVAL_DENIED"))
        history.refused(judged, asBrokerError(error));
      throw error;
    }
    if (call.approval) await history.recordRun(judged);
  }

  async #execute(run: RunningOperation): Promise<string> {
    const { store, operations, admission, limits, workers } = this.#deps;
    const runTask = workers.for(run.caller.principal.id, run.signal);
    const input = readRunInput(run);
    const { yaml, inputsJson, pacedBy } = input;
    const added = this.library.find(run.name)?.definition;
    const definition = added?.yaml === yaml ? added : await parse(run.name, yaml, runTask);
    if (input.isUnjudged)
      await retryDuringOutage(run.signal, () =>
        this.#judge(run, this.library.toolOf(definition), inputsJson),
      );
    const { Execution } = await import("./execution.js");
    const journal = await retryDuringOutage(run.signal, () => Journal.open(store, run, definition));
    // From here on the run only waits for its steps, which take slots of their own.
    operations.releaseSlot(run.id);
    if (pacedBy)
      await admission.admit({
        caller: { ...run.caller, senderId: pacedBy },
        needs: "anyone",
        rate: { pacedUntil: run.signal },
      });
    return new Execution({
      memory: run.memory,
      definition,
      inputsJson,
      runTask,
      journal,
      reads: new StepReads(run),
      calls: new StepCalls({ ...this.#deps, rendering: this.#rendering }, run, definition, input),
      limits,
    }).run();
  }

  #parse({ principal }: Caller, source: WorkflowSource | undefined): Promise<Definition> {
    const { fileName, yaml } = fileOf(source);
    return parse(fileName, yaml, this.#deps.workers.for(principal.id));
  }

  /** Throws the faults with their lines, if there are any. */
  async #refuse({ principal }: Caller, { fileName, yaml }: Source, faults: readonly Fault[]): Promise<void> {
    if (faults.length === 0) return;
    const { REPORT_FAULTS } = await import("./definition.js");
    await this.#deps.workers.for(principal.id)(REPORT_FAULTS, { fileName, yaml, faults });
  }

  async #faultsOnceAdded(caller: Caller, definition: Definition): Promise<Fault[]> {
    const { faultsOfSecrets } = await import("./check.js");
    const faults = await this.#faultsOfTools(definition, caller, this.library.toolOf(definition));
    return faults.length > 0 ? faults : faultsOfSecrets(definition);
  }

  async #faultsOfTools(definition: Definition, caller: Caller, ...more: Tool[]): Promise<Fault[]> {
    const { dispatcher, operations, limits, workers } = this.#deps;
    const { faultsOfTools } = await import("./check.js");
    const tools = [
      ...operations.toolsElsewhere(caller),
      ...dispatcher.toolsFor(caller, { includeMcpMethods: true }),
      ...more,
    ];
    const schemas = new Map(tools.map(({ id, input }) => [id, input]));
    return faultsOfTools(definition, schemas, limits.maxJsonDepth, workers.for(caller.principal.id));
  }

  #providerOf(toolId: string): string | undefined {
    const { registry, operations } = this.#deps;
    return (registry.get(toolId) ?? operations.toolsElsewhere(newCaller(OPERATOR), toolId)[0])?.provider
      .principalId;
  }

  #addedFor(caller: Caller): Tool[] {
    return this.#deps.dispatcher.toolsFor(caller).filter(({ provider }) => provider === this.library);
  }

  #added(caller: Caller, name: string): Added {
    this.#deps.admission.admit({ caller, needs: { tool: TOOL_PREFIX + name }, rate: "free" });
    const added = this.library.find(name);
    if (added) return added;
    throw workflowNotFound(
      name,
      this.#addedFor(caller).map((tool) => tool.definition.name),
    );
  }
}

function fileOf(source: WorkflowSource | undefined): Source {
  if (!source) throw invalidRequest("The request holds no workflow");
  return { fileName: source.fileName.slice(-200) || "workflow", yaml: source.yaml };
}
