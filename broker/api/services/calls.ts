import { setTimeout as sleep } from "node:timers/promises";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { CallLogService, type CallRecordSchema } from "#gen/calls";
import { parseTraceparent } from "../../base/tracing.js";
import type { CallLog, LoggedCall } from "../../tools/call-log.js";
import { type Implementation, implement } from "../service.js";

const DEFAULT_LAST = 50;
const CALLS_PER_MESSAGE = 256;
/** A follower gets its calls in batches, so that it does not add a message to each. */
const GATHER_MS = 25;

export function callLogService(log: CallLog): Implementation {
  return implement(CallLogService, {
    readCallLog: async ({ last = DEFAULT_LAST, follow }, { signal }, send) => {
      const stop = follow ? Infinity : log.end;
      let position = Math.max(log.end - last, log.start);
      // The first message goes out even when empty: it tells a follower that it will hear of all later calls.
      for (;;) {
        const from = Math.min(Math.max(position, log.start), stop);
        const to = Math.min(from + CALLS_PER_MESSAGE, log.end, stop);
        await send({ calls: log.slice(from, to).map(toRecord), missed: from - position });
        position = to;
        if (position === stop) return;
        if (position === log.end) await log.next(signal).then(() => sleep(GATHER_MS));
        signal.throwIfAborted();
      }
    },
  });
}

function toRecord({ endedAt, traceparent, ...rest }: LoggedCall): MessageInitShape<typeof CallRecordSchema> {
  return {
    ...rest,
    endedAt: timestampFromMs(Math.round(Date.now() - (performance.now() - endedAt))),
    traceId: parseTraceparent(traceparent)?.traceId,
  };
}
