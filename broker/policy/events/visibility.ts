import type { Permission } from "../../base/names.js";
import type { StoredEvent } from "../../store/events.js";
import { type Caller, isApprover } from "../access/caller.js";
import type { Reads } from "../access/read-set.js";
import type { HydratedEvent } from "./feed.js";

/** The broker's own types, each with the permission that would let a caller read the same another way. */
const NEEDS: Readonly<Record<string, Permission | "operator">> = {
  "memory.written": "memory.read",
  "memory.forgotten": "memory.read",
  "node.created": "graph.read",
  "node.updated": "graph.read",
  "node.deleted": "graph.read",
  "edge.created": "graph.read",
  "edge.updated": "graph.read",
  "edge.deleted": "graph.read",
  "document.ready": "import",
  "trust.changed": "trust.read",
  "plugin.state": "operator",
  "operation.ended": "operations",
  "approval.requested": "approve",
  "approval.decided": "approve",
};

export const EVENT_TYPES = Object.keys(NEEDS);

/** These tell of a principal, and are not its writing, so they show whatever the trust in it. */
const NOT_WRITING = ["plugin.state", "operation.ended", "approval.requested", "approval.decided"];

export function isHidden(
  { type, origin, hiddenWith = [] }: StoredEvent,
  hiddenSources: readonly string[],
): boolean {
  if (hiddenSources.length === 0 || NOT_WRITING.includes(type)) return false;
  return [origin.source, ...hiddenWith].some((source) => hiddenSources.includes(source));
}

/** What one who is given the event has read. */
export function readsIn({
  type,
  origin: { source },
  sequence,
  hiddenWith = [],
  reads,
}: HydratedEvent): Reads {
  if (NOT_WRITING.includes(type)) return { sources: [], items: [] };
  return {
    sources: [source, ...hiddenWith, ...(reads?.sources ?? [])],
    items: reads?.items ?? [{ kind: "event", id: String(sequence), source }],
  };
}

/** An event that a plugin or client emitted is read as a memory is. */
export function mayRead(caller: Caller, { type, origin }: StoredEvent): boolean {
  const { principal, senderId } = caller;
  const needs = NEEDS[type] ?? "memory.read";
  if (needs === "approve") return isApprover(caller);
  if (needs === "operator") return senderId === "operator";
  if (type === "operation.ended" && principal.kind !== "operator" && origin.source !== principal.id)
    return false;
  return principal.permissions.has(needs);
}
