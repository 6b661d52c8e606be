import type { Operation } from "#gen/operations";
import { formatTime, printFields, printTable } from "./output.js";

export function printOperations(operations: readonly Operation[]): Promise<void> {
  return printTable({
    headings: ["ID", "KIND", "NAME", "STATE", "OWNER", "QUEUED", "DETAIL"],
    rows: operations.map((operation) => {
      const { id, kind, name, key, state, owner, createdAt, failure } = operation;
      const detail = state === "running" ? progressOf(operation) : (failure?.message ?? "");
      return [
        id,
        kind,
        key === undefined ? name : `${key}: ${name}`,
        state,
        owner,
        formatTime(createdAt),
        detail,
      ];
    }),
    whenEmpty: "There are no such operations.",
  });
}

export function printOperation(operation: Operation): Promise<void> {
  const { failure, parentId, key } = operation;
  return printFields({
    id: operation.id,
    kind: operation.kind,
    name: operation.name,
    state: operation.state,
    owner: operation.owner,
    stack: operation.stackId,
    "part of": parentId && (key === undefined ? parentId : `${parentId}, as ${key}`),
    priority: `${operation.priority}`,
    attempts: `${operation.attempts}`,
    progress: progressOf(operation),
    queued: formatTime(operation.createdAt),
    started: formatTime(operation.startedAt),
    ended: formatTime(operation.endedAt),
    input: operation.inputJson,
    output: operation.outputJson,
    failure: failure && `${failure.message} (${failure.reason})`,
  });
}

function progressOf({ progress }: Operation): string {
  if (!progress) return "";
  const { done, total, message } = progress;
  return `${total === undefined ? done : `${done}/${total}`} ${message}`.trimEnd();
}
