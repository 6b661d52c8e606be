import type { Logger } from "pino";
import type { Payload, Progress } from "#gen/tools";
import type { TenonError } from "#sdk/errors";
import { lengthOfPayload } from "#sdk/payload";
import type { Limits } from "../base/config/limits.js";
import { asBrokerError, brokerError, hasReason } from "../base/errors.js";
import type { Json } from "../base/json/binary.js";
import type { MemoryBudget } from "../base/memory-budget.js";
import { INSTRUCTIONS, isMcpMethod } from "../base/mounts/methods.js";
import { nearest } from "../base/nearest.js";
import { OVER_BUDGET, spend } from "../base/step-budget.js";
import { andThen, whenAborted } from "../base/waiting.js";
import type { WorkerPool } from "../base/workers/pool.js";
import type { Caller } from "../policy/access/caller.js";
import type { Admission, AdmissionRequest } from "../policy/admission.js";
import type { Approvals } from "../policy/approvals/approvals.js";
import type { Stacks } from "../policy/stacks/stacks.js";
import { awaitApproval } from "./approval.js";
import { checkPayload } from "./binary-payload.js";
import type { CallMonitor, MonitoredCall } from "./call-monitor.js";
import type { Elicit } from "./elicitation.js";
import { type CallRequest, checkEnvelope, Entry, type Hold } from "./entry.js";
import { attemptedOperation, type CallOrigin, OpenCall } from "./open-call.js";
import { checkInput, checkOutput } from "./payload.js";
import type { ToolRegistry } from "./registry.js";
import type { Secrets, Tool, ToolProvider } from "./tool.js";

/** Hears any number of `progress`, then one of `succeed` and `fail`. */
interface CallObserver {
  /** Backpressure slows the sender, so the call may wait in its plugin's queue however long that is. */
  readonly isFlowControlled?: boolean;
  readonly elicit?: Elicit | undefined;
  progress(progress: Progress): void;
  /** The output is text unless the request accepts binary values. */
  succeed(output: Json): void;
  fail(error: TenonError): void;
}

export type { CallRequest };

interface CallOptions extends Pick<CallObserver, "isFlowControlled" | "elicit"> {
  readonly signal: AbortSignal;
  readonly onProgress?: ((progress: Progress) => void) | undefined;
}

interface ListOptions {
  /** Only the tool with this id, of whichever kind. */
  readonly id?: string;
  readonly includeMcpMethods?: boolean;
}

interface LaterOptions {
  readonly rate: AdmissionRequest["rate"];
  /** Stands in for a tool that only another broker has. */
  readonly remote: Pick<Tool, "id" | "input"> | undefined;
  /** False if the input has yet to get its secrets, and so cannot be checked. */
  readonly isComplete: boolean;
}

/** A call as it was admitted, whichever version of its tool it ends up with. */
interface AdmittedCall extends MonitoredCall {
  readonly entry: Entry;
  readonly observer: CallObserver;
}

interface DispatcherDeps {
  readonly registry: ToolRegistry;
  readonly admission: Admission;
  readonly approvals: Approvals;
  readonly stacks: Stacks;
  pluginOf(principalId: string): ToolProvider | undefined;
  /** Resolves once the history has it on disk that the call begins. */
  recordStart(call: MonitoredCall): Promise<void>;
  readonly limits: Limits;
  readonly workers: WorkerPool;
  readonly budget: MemoryBudget;
  readonly log: Logger;
  /** The error for an id that is missing because its plugin is not running, if it is. */
  explainMissing(toolId: string): TenonError | undefined;
}

const MAX_QUOTED_LENGTH = 200;
const STEPS_PER_LISTED_TOOL = 4;

/** The one way to a tool. It has each call admitted, hands it to the tool's provider, and checks the output. */
export class Dispatcher {
  readonly #deps: DispatcherDeps;
  readonly #monitors: CallMonitor[] = [];

  constructor(deps: DispatcherDeps) {
    this.#deps = deps;
  }

  /** Add it before the first call, or it hears of ends whose starts it missed. */
  addMonitor(monitor: CallMonitor): void {
    this.#monitors.push(monitor);
  }

  /** The tools that the caller may call, ordered by id. */
  toolsFor(caller: Caller, { id, includeMcpMethods }: ListOptions = {}): Tool[] {
    const { registry, admission } = this.#deps;
    const tools = id ? [registry.get(id) ?? []].flat() : registry.list();
    const allowed = new Set(tools.filter((tool) => admission.mayCall(caller, tool)));
    if (!id && !includeMcpMethods) return [...allowed].filter((tool) => !isMcpMethod(tool));
    // Instructions are about a plugin's tools, so they go with any of those.
    const providers = new Set(Array.from(allowed, ({ provider }) => provider));
    return tools.filter(
      (tool) => allowed.has(tool) || (tool.definition.name === INSTRUCTIONS && providers.has(tool.provider)),
    );
  }

  /** Tells of each change to the caller's tools. Gives the function that stops it. */
  watch(caller: Caller, options: ListOptions, onChange: () => void): () => void {
    let known = this.toolsFor(caller, options);
    const compare = (): void => {
      const tools = this.toolsFor(caller, options);
      if (tools.length === known.length && tools.every((tool, index) => tool === known[index])) return;
      known = tools;
      onChange();
    };
    const { registry, admission } = this.#deps;
    const stops = [
      registry.changes.add(compare),
      admission.onChange(compare),
      registry.renamings.add(onChange),
    ];
    return () => {
      for (const stop of stops) stop();
    };
  }

  /** Admits a call that will be made later. */
  async admitForLater(
    request: CallRequest,
    caller: Caller,
    { rate, remote, isComplete }: LaterOptions,
  ): Promise<void> {
    const { admission, registry } = this.#deps;
    const entry = new Entry(caller.principal.id, request);
    await admission.admit({
      caller,
      needs: request,
      tool: registry.get(request.tool),
      rate,
      call: isComplete ? entry : undefined,
      checkInput: () => {
        const tool = remote ?? this.#find(request.tool, caller);
        return isComplete ? this.#checkInput(tool, request.inputJson, entry) : undefined;
      },
    });
  }

  /** Gives the output's JSON. */
  call(request: CallRequest, caller: Caller, options: CallOptions): Promise<string> {
    const { signal, onProgress: progress = () => {}, isFlowControlled = false, elicit } = options;
    let release = (): void => {};
    return new Promise<string>((resolve, fail) => {
      signal.throwIfAborted();
      const succeed = (output: Json): void => resolve(String(output));
      const call = this.start(request, caller, { isFlowControlled, elicit, progress, succeed, fail });
      release = whenAborted(signal, () => call.cancel());
    }).finally(() => release());
  }

  /**
   * `call` without a promise or a signal, which would cost as much as all the rest. A refusal is
   * thrown, unless admission held the call first. Any later outcome goes to the observer, perhaps before this returns.
   */
  start(request: CallRequest, caller: Caller, observer: CallObserver): OpenCall {
    const startedAt = performance.now();
    const entry = new Entry(caller.principal.id, request);
    let isStarted = false;
    let admitted: AdmittedCall;
    try {
      // An operation was counted when it was queued.
      const tool = this.#admit(caller, attemptedOperation(caller) ? "free" : "counted", entry, observer);
      const call = new OpenCall(tool.id, this.#originOf(request, caller, tool), (error) => {
        entry.abandon();
        if (isStarted) this.#tellMonitors((monitor) => monitor.ended?.(admitted, error));
        else this.#tellRefused(entry, caller, error);
        observer.fail(error);
      });
      call.elicit = observer.elicit;
      entry.call = call;
      admitted = { call, tool, startedAt, entry, observer };
    } catch (error) {
      entry.abandon();
      this.#tellRefused(entry, caller, asBrokerError(error));
      throw error;
    }
    whenAdmitted(admitted.call, entry, () => {
      isStarted = true;
      this.#tellMonitors((monitor) => monitor.started?.(admitted));
      this.#begin(admitted, admitted.tool);
    });
    return admitted.call;
  }

  #originOf(request: CallRequest, caller: Caller, tool: Tool): CallOrigin {
    const { limits, stacks } = this.#deps;
    const timeoutMs = Math.min(
      limits.callTimeoutMs,
      tool.definition.timeoutMs ?? Infinity,
      request.timeoutMs ?? Infinity,
    );
    return {
      caller,
      stackId: stacks.resolve(caller, request.stackId),
      timeoutMs,
      timeoutKey: timeoutMs === limits.callTimeoutMs ? "limits.call_timeout" : undefined,
      thinkingMode: request.thinkingMode,
      workflowStateJson: request.workflowStateJson,
    };
  }

  /** Gives the tool, and leaves the input or the hold in the entry. */
  #admit(caller: Caller, rate: "counted" | "free", entry: Entry, observer: CallObserver): Tool {
    const { admission, registry, limits } = this.#deps;
    const { request } = entry;
    const tool = registry.get(request.tool);
    entry.hold = admission.admit({
      caller,
      needs: request,
      tool,
      rate,
      call: entry,
      ask: () => awaitApproval(entry, tool as Tool, (progress) => observer.progress(progress), this.#deps),
      checkInput: () => {
        const found = tool ?? this.#find(request.tool, caller);
        checkEnvelope(request, caller, limits);
        if (request.input) return this.#checkPayload(found, request.input, entry);
        if (!request.decodeInput) return this.#checkInput(found, request.inputJson, entry);
        return andThen(request.decodeInput(found, entry), (json) =>
          this.#checkInput(found, json, entry),
        ) as Hold;
      },
    });
    return tool ?? this.#find(request.tool, caller);
  }

  #checkInput(tool: Pick<Tool, "id" | "input">, inputJson: string, entry: Entry): Hold {
    return entry.accept(checkInput(tool, inputJson, entry, this.#deps));
  }

  #checkPayload(tool: Tool, input: Payload, entry: Entry): Hold {
    const checkText = (json: string): string | Promise<string> => checkInput(tool, json, entry, this.#deps);
    return entry.accept(checkPayload(input, { tool, side: "input", checkText }, entry, this.#deps));
  }

  #checkOutput(
    tool: Tool,
    output: string | Payload,
    secrets: Secrets | undefined,
    entry: Entry,
  ): Json | Promise<Json> {
    if (typeof output === "string")
      return checkOutput(tool, { outputJson: output, secrets }, entry, this.#deps);
    const checkText = (outputJson: string): string | Promise<string> =>
      checkOutput(tool, { outputJson, secrets }, entry, this.#deps);
    return checkPayload(output, { tool, side: "output", checkText }, entry, this.#deps);
  }

  /** A call that is destructive or was approved is on disk before it starts. */
  #begin(admitted: AdmittedCall, tool: Tool): void {
    const { call, entry } = admitted;
    if (tool.definition.destructive || entry.approval) {
      entry.hold = this.#deps.recordStart({ ...admitted, tool });
      whenAdmitted(call, entry, () => this.#send(admitted, tool));
    } else this.#send(admitted, tool);
  }

  #send(admitted: AdmittedCall, tool: Tool): void {
    const { registry, admission } = this.#deps;
    const { call, entry, observer } = admitted;
    const rerouted = (): boolean => {
      if (registry.get(tool.id) === tool && admission.mayCall(call.caller, tool)) return false;
      queueMicrotask(() => this.#resend(admitted));
      return true;
    };
    if (entry.hold) {
      call.caller.revoked?.throwIfAborted();
      if (rerouted()) return;
    }
    tool.provider.execute({
      call,
      tool,
      input: entry.input,
      acceptsBinary: entry.request.acceptsBinary ?? false,
      isFlowControlled: observer.isFlowControlled ?? false,
      rerouted,
      progress: (progress) => {
        if (call.isOpen) observer.progress(progress);
      },
      succeed: (output, secrets) => {
        if (!call.isOpen) return;
        const fail = (error: unknown): void => call.fail(asBrokerError(error));
        try {
          const checked = this.#checkOutput(tool, output, secrets, entry);
          const later = andThen(checked, (json) => this.#succeed(admitted, json));
          if (!later) return;
          // This slows the plugin's stream while too many of its outputs wait for a thread.
          const waiting = this.#deps.budget.lease(tool.provider.principalId, "results");
          waiting.add(typeof output === "string" ? output.length : lengthOfPayload(output));
          later.catch(fail).finally(() => waiting.release());
        } catch (error) {
          fail(error);
        }
      },
    });
  }

  #succeed(admitted: AdmittedCall, output: Json): undefined {
    if (!admitted.call.finish()) return;
    this.#tellMonitors((monitor) => monitor.ended?.(admitted, undefined, output));
    admitted.observer.succeed(admitted.entry.request.acceptsBinary ? output : String(output));
  }

  /** What the call was checked against has changed while it waited, so it is admitted again. */
  #resend(admitted: AdmittedCall): void {
    const { call, entry, observer } = admitted;
    if (!call.isOpen) return;
    try {
      const tool = this.#admit(call.caller, "free", entry, observer);
      whenAdmitted(call, entry, () => this.#begin(admitted, tool));
    } catch (error) {
      call.fail(asBrokerError(error));
    }
  }

  #tellRefused(entry: Entry, caller: Caller, error: TenonError): void {
    // The operation goes back to its queue, and is no more refused than any that waits.
    if (hasReason(error, "APPROVAL_PENDING")) return;
    const toolId = entry.request.tool;
    const tool = this.#deps.registry.get(toolId);
    const refused = { toolId, tool, caller, entry, operationId: attemptedOperation(caller) };
    this.#tellMonitors((monitor) => monitor.refused(refused, error));
  }

  /** A monitor that throws must not cost a caller its answer. */
  #tellMonitors(tell: (monitor: CallMonitor) => void): void {
    for (const monitor of this.#monitors) {
      try {
        tell(monitor);
      } catch (err) {
        this.#deps.log.error({ err }, "call_monitor_failed");
      }
    }
  }

  #find(id: string, caller: Caller): Tool {
    const tool = this.#deps.registry.get(id);
    if (tool) return tool;
    throw this.#deps.explainMissing(id) ?? this.#notFound(id, caller);
  }

  #notFound(id: string, caller: Caller): TenonError {
    const { registry, workers } = this.#deps;
    const findNearest = (): string[] => {
      spend(registry.list().length * STEPS_PER_LISTED_TOOL);
      const ids = this.toolsFor(caller).map((tool) => tool.id);
      return nearest(id, ids, 3);
    };
    // A caller who asks for hundreds of missing tools at once goes without hints.
    const near = workers.inline(findNearest, undefined, caller.principal.id);
    const hint = near !== OVER_BUDGET && near.length > 0 ? `; the nearest ids are ${near.join(", ")}` : "";
    return brokerError("TOOL_NOT_FOUND", `There is no tool "${id.slice(0, MAX_QUOTED_LENGTH)}"${hint}`);
  }
}

/** Goes on at once, or when the hold ends if the call is still open then. */
function whenAdmitted(call: OpenCall, { hold }: Entry, proceed: () => void): void {
  if (!hold) proceed();
  else hold.then(() => call.isOpen && proceed()).catch((error: unknown) => call.fail(asBrokerError(error)));
}
