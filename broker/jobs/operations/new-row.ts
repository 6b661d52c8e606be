import { createHash } from "node:crypto";
import { v7 as timeOrderedId } from "uuid";
import { fieldChecker, LABEL, range } from "../../base/schemas/fields.js";
import { validTraceparent } from "../../base/tracing.js";
import type { Caller } from "../../policy/access/caller.js";
import type { Reads } from "../../policy/access/read-set.js";
import { toColumn } from "../../store/rows.js";
import type { QueueRequest } from "./kind.js";
import { MAX_TIMER_MS } from "./queue.js";
import type { Row, StoredCaller } from "./row.js";

const checkRequest = fieldChecker<QueueRequest>({
  name: LABEL,
  priority: range(-(2 ** 31), 2 ** 31 - 1),
  retries: range(0, 100),
  timeoutMs: range(1, MAX_TIMER_MS),
  thinkingMode: { maxBytes: 64 },
});

interface Context {
  readonly stackId: string | undefined;
  /** It gives a child its parent's place in the queue. */
  readonly parentQueuedAt: number | undefined;
  readonly reads: Reads | undefined;
}

/** The row of a new operation, if the request is valid. */
export function newRow(
  request: QueueRequest,
  caller: Caller,
  { stackId, parentQueuedAt, reads }: Context,
): Row {
  const { principal: owner, senderId, onBehalfOf, stackIds, firing, callId } = caller;
  const { priority = 0, delayMs = 0, retries = 0, timeoutMs, workflowStateJson } = request;
  const lacksParent = request.parentId === undefined && (request.key ?? workflowStateJson) !== undefined;
  checkRequest(request, { parent_id: lacksParent && "is needed with a key or a workflow's state" });
  const now = Date.now();
  return {
    id: timeOrderedId(),
    kind: request.kind,
    name: JSON.stringify(request.name),
    state: "queued",
    owner: owner.id,
    charged_to: (owner.kind === "trigger" && firing?.sources[0]) || null,
    secrets: request.secrets ? JSON.stringify(request.secrets) : null,
    token_id: owner.token?.id ?? null,
    caller: JSON.stringify({
      senderId,
      onBehalfOf,
      stackIds,
      depth: caller.depth + 1,
      firing,
      callId,
      lent: owner.loan?.lent,
      reads,
    } satisfies StoredCaller),
    stack: stackId ?? null,
    parent_id: request.parentId ?? null,
    key: toColumn(request.key),
    priority,
    attempts: 0,
    broker: null,
    crashes: 0,
    was_held: false,
    parked: false,
    retries_left: retries,
    repeatable: request.resumable ?? false,
    timeout_ms: timeoutMs ?? null,
    thinking_mode: toColumn(request.thinkingMode),
    traceparent: validTraceparent(caller.traceparent) ?? null,
    workflow_state_hash: workflowStateJson
      ? createHash("sha256").update(workflowStateJson).digest("hex")
      : null,
    input_bytes: Buffer.byteLength(request.inputJson),
    state_bytes: workflowStateJson?.length ?? 0,
    created_at: now,
    due_at: delayMs > 0 ? now + delayMs : (parentQueuedAt ?? now),
    started_at: null,
    ended_at: null,
    progress: null,
    failure: null,
    input: request.inputJson,
    output: null,
  };
}
