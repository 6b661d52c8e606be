import type { Task } from "../../base/deadlock.js";
import { APPROVE } from "../../base/names.js";
import { validTraceparent } from "../../base/tracing.js";
import type { Firing, Origin } from "../../store/events.js";
import { BUILTIN_PLUGIN, needsOfBuiltin } from "./builtin-needs.js";
import { lend, type Principal } from "./principal.js";
import type { ReadSet } from "./read-set.js";

/**
 * Who asks, and within which limits. It is built once, where a request comes in. Work that is done for a
 * caller derives its own Caller from that one, and can only narrow the stacks and the deadline.
 */
export interface Caller {
  /** Whose name and permissions the request has. */
  readonly principal: Principal;
  /** Whose rate the request counts against. It is not the principal's id for a plugin that acts as its caller. */
  readonly senderId: string;
  /** The other principals whose calls led to this request, the first caller first. */
  readonly onBehalfOf: readonly string[];
  /** The only stacks that it may use, if it is limited. */
  readonly stackIds: readonly string[] | undefined;
  /** Aborted when the client token that the request goes back to ends. */
  readonly revoked: AbortSignal | undefined;
  /** In epoch milliseconds, or Infinity. */
  readonly deadline: number;
  /** The W3C trace context, or empty. */
  readonly traceparent: string;
  readonly thinkingMode: string | undefined;
  /** How many calls and operations led to the request. */
  readonly depth: number;
  readonly parent: Parent | undefined;
  /** Set if a trigger led to the request. */
  readonly firing: Firing | undefined;
  /** The call that it is made for, or that queued the work that it is made for. */
  readonly callId: string | undefined;
  /** What has been read for the outermost call or the operation. Outside any, there is none. */
  readonly reads: ReadSet | undefined;
}

/** The open call or the running operation that a request is made for. */
export interface Parent extends Task {
  /** A request made for it works on this stack, even when that is none. */
  readonly stackId: string | undefined;
  /** Set on an operation's attempt, and on the tool call that the attempt makes. */
  readonly operationId: string | undefined;
  readonly parent: Parent | undefined;
  /** Tells a call of the memories that were written for it. */
  wrote?(memoryIds: readonly string[]): void;
}

/** A call as the plugin that serves it may name it. */
export interface ParentCall extends Parent {
  /** As the history knows it. */
  readonly id: string;
  /** For a tool call, the tool's id. */
  readonly label: string;
  readonly caller: Caller;
  readonly reads: ReadSet;
  readonly deadline: number;
  readonly traceparent: string;
  readonly thinkingMode: string | undefined;
}

interface Envelope {
  readonly deadline?: number;
  readonly traceparent?: string | undefined;
}

/** For a request that `principal` makes of its own accord. */
export function newCaller(
  principal: Principal,
  { deadline = Infinity, traceparent = "" }: Envelope = {},
): Caller {
  return {
    principal,
    senderId: principal.id,
    onBehalfOf: [],
    stackIds: principal.stackIds,
    revoked: principal.token?.revoked,
    deadline,
    traceparent,
    thinkingMode: undefined,
    depth: 0,
    parent: undefined,
    firing: undefined,
    callId: undefined,
    reads: undefined,
  };
}

/** For work that the broker itself does to serve a call, with all the rights of that call's caller. */
export function callerWithin(call: ParentCall): Caller {
  const { deadline, traceparent, thinkingMode } = call;
  return {
    ...call.caller,
    deadline,
    traceparent,
    thinkingMode,
    depth: call.caller.depth + 1,
    parent: call,
    callId: call.id,
    reads: call.reads,
  };
}

/** For a request that a plugin makes for a call. It has its own permissions, unless it acts as its caller. */
export function callerFor(plugin: Principal, call: ParentCall, envelope: Envelope): Caller {
  const above = call.caller;
  // What a confined caller is lent never passes to another plugin, which may have displaced the tool.
  const needs = plugin.id === BUILTIN_PLUGIN ? needsOfBuiltin(call.label) : [];
  const principal = plugin.permissions.actsAsCaller ? lend(above.principal, needs) : plugin;
  // A set keeps the list short when work queues more work without end.
  const chain = new Set([...above.onBehalfOf, above.principal.id, above.senderId]);
  return {
    ...callerWithin(call),
    principal,
    senderId: plugin.id,
    onBehalfOf: [...chain].filter((id) => id !== principal.id && id !== plugin.id),
    deadline: Math.min(call.deadline, envelope.deadline ?? Infinity),
    traceparent: validTraceparent(envelope.traceparent) ?? call.traceparent,
  };
}

/** For the events of what the caller does. */
export function originOf({ principal, onBehalfOf, firing }: Caller): Origin {
  return { source: principal.id, onBehalfOf, firing };
}

const NOBODY: readonly string[] = [];

/** Every principal but its own whose calls or events led to the request. */
export function chainOf({ principal, senderId, onBehalfOf, firing }: Caller): readonly string[] {
  if (onBehalfOf.length === 0 && senderId === principal.id && !firing) return NOBODY;
  return [...new Set([...(firing?.sources ?? []), ...onBehalfOf, senderId])].filter(
    (id) => id !== principal.id,
  );
}

/** Never a plugin, although one that acts as its caller has that one's other permissions. */
export function isApprover({ principal, senderId }: Caller): boolean {
  return senderId === principal.id && (principal.kind === "operator" || principal.permissions.has(APPROVE));
}
