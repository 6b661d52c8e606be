import type { Http2Session } from "node:http2";
import type { ServerInterceptingCall, ServerInterceptor } from "@grpc/grpc-js";
import { rawCallOf } from "./raw-call.js";

/** How many streams a new connection may open, and how many more each raise allows. */
export const STREAMS_PER_STEP = 256;
/** Before each raise, so that others' requests get the several turns of the event loop that each takes. */
const REST_MS = 10;

interface Allowance {
  open: number;
  limit: number;
  isRaising: boolean;
}

/**
 * Raises each connection's limit on open streams, a step at a time, when it is reached. Node takes in all the
 * streams that have arrived before it does anything else, so thousands at once would hold up everyone.
 * A limit is never lowered, since the streams that were on their way would be refused.
 */
export function raiseStreamLimits(maxStreams: number): ServerInterceptor {
  const allowances = new WeakMap<Http2Session, Allowance>();
  const raiseIfReached = (session: Http2Session, allowance: Allowance): void => {
    const { open, limit, isRaising } = allowance;
    if (isRaising || open < limit || limit >= maxStreams) return;
    allowance.isRaising = true;
    allowance.limit = Math.min(limit + STREAMS_PER_STEP, maxStreams);
    setTimeout(() => {
      if (session.destroyed) return;
      session.settings({ maxConcurrentStreams: allowance.limit }, () => {
        allowance.isRaising = false;
        raiseIfReached(session, allowance);
      });
    }, REST_MS);
  };
  return (_method, call) => {
    const { stream } = rawCallOf(call);
    const { session } = stream;
    if (session) {
      const allowance = allowances.get(session) ?? { open: 0, limit: STREAMS_PER_STEP, isRaising: false };
      allowances.set(session, allowance);
      allowance.open++;
      stream.on("close", () => allowance.open--);
      raiseIfReached(session, allowance);
    }
    return call as ServerInterceptingCall;
  };
}
