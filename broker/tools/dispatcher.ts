import type { Progress } from "#gen/tools";
import type { TenonError } from "#sdk/errors";
import type { Limits } from "../base/config/limits.js";
import { asBrokerError, brokerError, invalidRequest } from "../base/errors.js";
import { nearest } from "../base/nearest.js";
import { whenAborted } from "../base/waiting.js";
import { missingPermission, type Principal } from "../policy/access/principal.js";
import type { RateLimits } from "../policy/access/rate-limits.js";
import type { Stacks } from "../policy/stacks/stacks.js";
import type { Trust } from "../policy/trust/trust.js";
import type { CallMonitor, MonitoredCall } from "./call-monitor.js";
import { OpenCall } from "./open-call.js";
import { checkInput, checkOutput } from "./payload.js";
import type { ToolRegistry } from "./registry.js";
import type { Tool } from "./tool.js";

interface CallRequest {
  readonly tool: string;
  readonly inputJson: string;
  readonly stackId?: string | undefined;
  readonly timeoutMs?: number | undefined;
  readonly thinkingMode?: string | undefined;
}

export interface ToolCaller {
  readonly principal: Principal;
  /** Whose rate limit the call counts against, if not that of `principal`. */
  readonly sender?: Principal;
  /** The open call that this one is made for. */
  readonly call?: OpenCall | undefined;
  /** In epoch milliseconds. */
  readonly deadline?: number;
  readonly traceparent?: string | undefined;
  /** As in Execution. */
  readonly patient?: boolean;
  /** The operation that this call is an attempt of. The call works on its stack, even when it has none. */
  readonly operation?: { id: string; stackId: string | undefined; workflowStateJson: string };
}

/** Hears any number of `progress`, then one of the other two. */
interface CallObserver {
  progress(progress: Progress): void;
  succeed(outputJson: string): void;
  fail(error: TenonError): void;
}

interface DispatcherParts {
  readonly registry: ToolRegistry;
  readonly stacks: Stacks;
  readonly trust: Trust;
  readonly limits: Limits;
  readonly rates: RateLimits;
  /** The error for an id that is missing because its plugin is not running, if it is. */
  explainMissing(toolId: string): TenonError | undefined;
}

const MAX_LABEL_LENGTH = 200;

/** The one way to a tool. It alone checks permission, trust, input and output. */
export class Dispatcher {
  readonly #parts: DispatcherParts;
  readonly #monitors: CallMonitor[] = [];

  constructor(parts: DispatcherParts) {
    this.#parts = parts;
  }

  /** Add it before the first call, or it hears of ends whose starts it missed. */
  addMonitor(monitor: CallMonitor): void {
    this.#monitors.push(monitor);
  }

  /** The tools that the principal may call, ordered by id. With an id, only that one. */
  toolsFor(principal: Principal, id = ""): Tool[] {
    const { registry } = this.#parts;
    const tools = id ? [registry.get(id) ?? []].flat() : registry.list();
    return tools.filter((tool) => this.mayCall(principal, tool));
  }

  mayCall(principal: Principal, tool: Tool): boolean {
    return principal.permissions.mayCall(tool.id) && this.#distrust(principal, tool) === undefined;
  }

  /** Tells of each change to the principal's tools. Gives the function that stops it. */
  watch(principal: Principal, onChange: () => void): () => void {
    let known = this.toolsFor(principal);
    const compare = (): void => {
      const tools = this.toolsFor(principal);
      if (tools.length === known.length && tools.every((tool, index) => tool === known[index])) return;
      known = tools;
      onChange();
    };
    const stops = [this.#parts.registry.changes.add(compare), this.#parts.trust.onChange(compare)];
    return () => {
      for (const stop of stops) stop();
    };
  }

  /** Throws what a call would be refused with, and calls nothing. */
  check(request: CallRequest, principal: Principal): Tool {
    const tool = this.#find(request.tool, principal);
    checkInput(tool, request.inputJson, this.#parts.limits);
    return tool;
  }

  /** Gives the output's JSON. */
  call(
    request: CallRequest,
    caller: ToolCaller,
    { signal, onProgress = () => {} }: { signal: AbortSignal; onProgress?: (progress: Progress) => void },
  ): Promise<string> {
    let release = (): void => {};
    return new Promise<string>((succeed, fail) => {
      signal.throwIfAborted();
      const call = this.start(request, caller, { progress: onProgress, succeed, fail });
      release = whenAborted(signal, () => call.cancel());
    }).finally(() => release());
  }

  /**
   * `call` without a promise or a signal, which would cost as much as all the rest. A refusal is
   * thrown; any later outcome goes to the observer, perhaps before this returns.
   */
  start(request: CallRequest, caller: ToolCaller, observer: CallObserver): OpenCall {
    let trip: Trip;
    try {
      trip = this.#admit(request, caller, observer);
    } catch (error) {
      this.#refused(request, caller, asBrokerError(error));
      throw error;
    }
    for (const monitor of this.#monitors) monitor.started?.(trip);
    this.#send(trip, trip.tool, trip.inputJson);
    return trip.call;
  }

  #admit(request: CallRequest, caller: ToolCaller, observer: CallObserver): Trip {
    const startedAt = performance.now();
    const { limits, stacks } = this.#parts;
    caller.principal.token?.revoked.throwIfAborted();
    // An operation was counted when it was queued.
    if (!caller.operation) this.#parts.rates.spend(caller.sender ?? caller.principal);
    const tool = this.#find(request.tool, caller.principal);
    checkOrigin(request, caller, limits);
    const inputJson = checkInput(tool, request.inputJson, limits);
    const timeoutMs = Math.min(
      limits.callTimeoutMs,
      tool.definition.timeoutMs ?? Infinity,
      request.timeoutMs ?? Infinity,
      (caller.deadline ?? Infinity) - Date.now(),
    );
    const origin = {
      caller: caller.principal,
      stackId: caller.operation ? caller.operation.stackId : stacks.resolve(caller, request.stackId),
      operationId: caller.operation?.id,
      workflowStateJson: caller.operation?.workflowStateJson,
      parent: caller.call,
      timeoutMs,
      timeoutKey: timeoutMs === limits.callTimeoutMs ? "limits.call_timeout" : undefined,
      thinkingMode: request.thinkingMode,
      traceparent: caller.traceparent,
    };
    const call = new OpenCall(tool.id, origin, (error) => {
      this.#ended(trip, error);
      observer.fail(error);
    });
    const trip = { call, tool, inputJson, startedAt, request, observer, patient: caller.patient ?? false };
    return trip;
  }

  #refused({ tool: toolId }: CallRequest, caller: ToolCaller, error: TenonError): void {
    const refused = {
      toolId,
      tool: this.#parts.registry.get(toolId),
      principal: caller.principal,
      operationId: caller.operation?.id,
      traceparent: caller.traceparent || (caller.call?.traceparent ?? ""),
    };
    for (const monitor of this.#monitors) monitor.refused(refused, error);
  }

  #ended(trip: Trip, error: TenonError | undefined): void {
    for (const monitor of this.#monitors) monitor.ended?.(trip, error);
  }

  #send(trip: Trip, tool: Tool, inputJson: string): void {
    const { call, observer, patient } = trip;
    tool.provider.execute({
      call,
      tool,
      inputJson,
      patient,
      rerouted: () => {
        if (this.#parts.registry.get(tool.id) === tool && !this.#distrust(call.caller, tool)) return false;
        queueMicrotask(() => this.#resend(trip));
        return true;
      },
      progress: (progress) => {
        if (call.isOpen) observer.progress(progress);
      },
      succeed: (outputJson, secrets) => {
        if (!call.isOpen) return;
        try {
          const checked = checkOutput(tool, outputJson, this.#parts.limits, secrets);
          call.finish();
          this.#ended(trip, undefined);
          observer.succeed(checked);
        } catch (error) {
          call.fail(asBrokerError(error));
        }
      },
    });
  }

  /** What the call was checked against has changed while it waited, so it is checked again. */
  #resend(trip: Trip): void {
    if (!trip.call.isOpen) return;
    try {
      const tool = this.#find(trip.request.tool, trip.call.caller);
      this.#send(trip, tool, checkInput(tool, trip.request.inputJson, this.#parts.limits));
    } catch (error) {
      trip.call.fail(asBrokerError(error));
    }
  }

  #find(id: string, principal: Principal): Tool {
    // Asked first, so that the answer says nothing of tools that the caller may not use.
    if (!principal.permissions.mayCall(id)) {
      throw missingPermission(principal, `tools.call:${id.slice(0, MAX_LABEL_LENGTH)}`);
    }
    const tool = this.#parts.registry.get(id);
    if (!tool) throw this.#parts.explainMissing(id) ?? this.#notFound(id, principal);
    const distrust = this.#distrust(principal, tool);
    if (distrust) throw brokerError("TRUST_TOO_LOW", distrust);
    return tool;
  }

  /** Why trust forbids the call, if it does. */
  #distrust(principal: Principal, { id, provider, definition }: Tool): string | undefined {
    const { trust } = this.#parts;
    if (trust.scoreOf(provider.principalId, "general") === 0) {
      return `${provider.principalId} gets no calls while the trust in it is 0`;
    }
    if (!definition.minTrust) return undefined;
    const score = trust.scoreOf(principal.id, definition.namespace);
    if (score >= definition.minTrust) return undefined;
    return `${id} needs a trust of ${definition.minTrust} in ${definition.namespace}, and ${principal.id} has ${score}`;
  }

  #notFound(id: string, principal: Principal): TenonError {
    const ids = this.toolsFor(principal).map((tool) => tool.id);
    const near = nearest(id, ids, 3);
    const hint = near.length > 0 ? `; the nearest ids are ${near.join(", ")}` : "";
    return brokerError("TOOL_NOT_FOUND", `There is no tool "${id.slice(0, MAX_LABEL_LENGTH)}"${hint}`);
  }
}

/** A call as it was admitted, whichever tool it ends up with. */
interface Trip extends MonitoredCall {
  readonly inputJson: string;
  readonly request: CallRequest;
  readonly observer: CallObserver;
  readonly patient: boolean;
}

function checkOrigin(
  { thinkingMode = "" }: CallRequest,
  { call, traceparent = "" }: ToolCaller,
  limits: Limits,
): void {
  if (call && call.depth >= limits.maxCallDepth) {
    const message = `Tools may call tools ${limits.maxCallDepth} deep, and no deeper (limits.max_call_depth)`;
    throw brokerError("CALLS_TOO_DEEP", message);
  }
  if (thinkingMode.length > 64 || traceparent.length > 64) {
    throw invalidRequest("thinking_mode and traceparent have at most 64 characters each");
  }
}
