import type { Logger } from "pino";
import type { Progress } from "#gen/tools";
import type { TenonError } from "#sdk/errors";
import type { Limits } from "../base/config/limits.js";
import { asBrokerError, brokerError, invalidRequest } from "../base/errors.js";
import { nearest } from "../base/nearest.js";
import { whenAborted } from "../base/waiting.js";
import type { Caller } from "../policy/access/caller.js";
import type { Admission, AdmissionRequest } from "../policy/admission.js";
import type { Stacks } from "../policy/stacks/stacks.js";
import type { CallMonitor, MonitoredCall } from "./call-monitor.js";
import { attemptedOperation, callDepth, OpenCall } from "./open-call.js";
import { checkInput, checkOutput } from "./payload.js";
import type { ToolRegistry } from "./registry.js";
import type { Tool } from "./tool.js";

interface CallRequest {
  readonly tool: string;
  readonly inputJson: string;
  readonly stackId?: string | undefined;
  readonly timeoutMs?: number | undefined;
  readonly thinkingMode?: string | undefined;
  readonly workflowStateJson?: string | undefined;
}

/** Hears any number of `progress`, then one of `succeed` and `fail`. */
interface CallObserver {
  /** Backpressure slows the sender, so the call may wait in its plugin's queue however long that is. */
  readonly isFlowControlled?: boolean;
  progress(progress: Progress): void;
  succeed(outputJson: string): void;
  fail(error: TenonError): void;
}

interface CallOptions extends Pick<CallObserver, "isFlowControlled"> {
  readonly signal: AbortSignal;
  onProgress?(progress: Progress): void;
}

/** A call as it was admitted, whichever version of its tool it ends up with. */
interface AdmittedCall extends MonitoredCall {
  readonly inputJson: string;
  readonly request: CallRequest;
  readonly observer: CallObserver;
}

interface DispatcherDeps {
  readonly registry: ToolRegistry;
  readonly admission: Admission;
  readonly stacks: Stacks;
  readonly limits: Limits;
  readonly log: Logger;
  /** The error for an id that is missing because its plugin is not running, if it is. */
  explainMissing(toolId: string): TenonError | undefined;
}

const MAX_QUOTED_LENGTH = 200;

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

  /** The tools that the caller may call, ordered by id. With an id, it is only that one. */
  toolsFor(caller: Caller, id = ""): Tool[] {
    const { registry, admission } = this.#deps;
    const tools = id ? [registry.get(id) ?? []].flat() : registry.list();
    return tools.filter((tool) => admission.mayCall(caller, tool));
  }

  /** Tells of each change to the caller's tools. Gives the function that stops it. */
  watch(caller: Caller, onChange: () => void): () => void {
    let known = this.toolsFor(caller);
    const compare = (): void => {
      const tools = this.toolsFor(caller);
      if (tools.length === known.length && tools.every((tool, index) => tool === known[index])) return;
      known = tools;
      onChange();
    };
    const stops = [this.#deps.registry.changes.add(compare), this.#deps.admission.onChange(compare)];
    return () => {
      for (const stop of stops) stop();
    };
  }

  /** Admits a call that will be made later. `remote` stands in for a tool that only another broker has. */
  async admitForLater(
    request: CallRequest,
    caller: Caller,
    { rate, remote }: { rate: AdmissionRequest["rate"]; remote: Pick<Tool, "id" | "input"> | undefined },
  ): Promise<void> {
    const { admission, registry, limits } = this.#deps;
    await admission.admit({
      caller,
      needs: request,
      tool: registry.get(request.tool),
      rate,
      checkInput: () => checkInput(remote ?? this.#find(request.tool, caller), request.inputJson, limits),
    });
  }

  /** Gives the output's JSON. */
  call(request: CallRequest, caller: Caller, options: CallOptions): Promise<string> {
    const { signal, onProgress: progress = () => {}, isFlowControlled = false } = options;
    let release = (): void => {};
    return new Promise<string>((succeed, fail) => {
      signal.throwIfAborted();
      const call = this.start(request, caller, { isFlowControlled, progress, succeed, fail });
      release = whenAborted(signal, () => call.cancel());
    }).finally(() => release());
  }

  /**
   * `call` without a promise or a signal, which would cost as much as all the rest. A refusal is
   * thrown; any later outcome goes to the observer, perhaps before this returns.
   */
  start(request: CallRequest, caller: Caller, observer: CallObserver): OpenCall {
    let admitted: AdmittedCall;
    try {
      admitted = this.#open(request, caller, observer);
    } catch (error) {
      const toolId = request.tool;
      const refused = {
        toolId,
        tool: this.#deps.registry.get(toolId),
        caller,
        operationId: attemptedOperation(caller),
      };
      this.#tellMonitors((monitor) => monitor.refused(refused, asBrokerError(error)));
      throw error;
    }
    this.#tellMonitors((monitor) => monitor.started?.(admitted));
    this.#send(admitted, admitted.tool, admitted.inputJson);
    return admitted.call;
  }

  #open(request: CallRequest, caller: Caller, observer: CallObserver): AdmittedCall {
    const startedAt = performance.now();
    const { limits, stacks } = this.#deps;
    // An operation was counted when it was queued.
    const { tool, inputJson } = this.#admit(request, caller, attemptedOperation(caller) ? "free" : "counted");
    const timeoutMs = Math.min(
      limits.callTimeoutMs,
      tool.definition.timeoutMs ?? Infinity,
      request.timeoutMs ?? Infinity,
    );
    const origin = {
      caller,
      stackId: stacks.resolve(caller, request.stackId),
      timeoutMs,
      timeoutKey: timeoutMs === limits.callTimeoutMs ? "limits.call_timeout" : undefined,
      thinkingMode: request.thinkingMode,
      workflowStateJson: request.workflowStateJson,
    };
    const call = new OpenCall(tool.id, origin, (error) => {
      this.#tellMonitors((monitor) => monitor.ended?.(admitted, error));
      observer.fail(error);
    });
    const admitted = { call, tool, inputJson, startedAt, request, observer };
    return admitted;
  }

  /** Gives the tool, and the input as its plugin gets it. */
  #admit(request: CallRequest, caller: Caller, rate: "counted" | "free"): { tool: Tool; inputJson: string } {
    const { admission, registry, limits } = this.#deps;
    let inputJson = "";
    const tool = registry.get(request.tool);
    admission.admit({
      caller,
      needs: request,
      tool,
      rate,
      checkInput: () => {
        const found = tool ?? this.#find(request.tool, caller);
        checkEnvelope(request, caller, limits);
        inputJson = checkInput(found, request.inputJson, limits);
      },
    });
    return { tool: tool ?? this.#find(request.tool, caller), inputJson };
  }

  #send(admitted: AdmittedCall, tool: Tool, inputJson: string): void {
    const { registry, admission, limits } = this.#deps;
    const { call, observer } = admitted;
    tool.provider.execute({
      call,
      tool,
      inputJson,
      isFlowControlled: observer.isFlowControlled ?? false,
      rerouted: () => {
        if (registry.get(tool.id) === tool && admission.mayCall(call.caller, tool)) return false;
        queueMicrotask(() => this.#resend(admitted));
        return true;
      },
      progress: (progress) => {
        if (call.isOpen) observer.progress(progress);
      },
      succeed: (outputJson, secrets) => {
        if (!call.isOpen) return;
        try {
          const checked = checkOutput(tool, outputJson, limits, secrets);
          call.finish();
          this.#tellMonitors((monitor) => monitor.ended?.(admitted, undefined));
          observer.succeed(checked);
        } catch (error) {
          call.fail(asBrokerError(error));
        }
      },
    });
  }

  /** What the call was checked against has changed while it waited, so it is admitted again. */
  #resend(admitted: AdmittedCall): void {
    const { call, request } = admitted;
    if (!call.isOpen) return;
    try {
      const { tool, inputJson } = this.#admit(request, call.caller, "free");
      this.#send(admitted, tool, inputJson);
    } catch (error) {
      call.fail(asBrokerError(error));
    }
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
    const ids = this.toolsFor(caller).map((tool) => tool.id);
    const near = nearest(id, ids, 3);
    const hint = near.length > 0 ? `; the nearest ids are ${near.join(", ")}` : "";
    return brokerError("TOOL_NOT_FOUND", `There is no tool "${id.slice(0, MAX_QUOTED_LENGTH)}"${hint}`);
  }
}

function checkEnvelope({ thinkingMode = "" }: CallRequest, caller: Caller, { maxCallDepth }: Limits): void {
  if (callDepth(caller) >= maxCallDepth) {
    const message = `Tools may call tools ${maxCallDepth} deep, and no deeper (limits.max_call_depth)`;
    throw brokerError("CALLS_TOO_DEEP", message);
  }
  if (thinkingMode.length > 64 || caller.traceparent.length > 64) {
    throw invalidRequest("thinking_mode and traceparent have at most 64 characters each");
  }
}
