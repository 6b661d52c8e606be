import { clipped, type SpanStart } from "../../base/tracing.js";
import { fromColumn } from "../../store/rows.js";
import type { Row } from "./row.js";

/** The span of one attempt, under the request that queued the operation. */
export function spanOfAttempt(row: Row): SpanStart {
  return {
    name: `operation ${row.kind}`,
    kind: "consumer",
    traceparent: row.traceparent ?? "",
    attributes: {
      "tenon.caller": row.owner,
      "tenon.operation.id": row.id,
      "tenon.operation.name": clipped(fromColumn(row.name)),
      "tenon.operation.key": row.key === null ? undefined : clipped(fromColumn(row.key)),
      "tenon.operation.attempt": row.attempts,
    },
  };
}
