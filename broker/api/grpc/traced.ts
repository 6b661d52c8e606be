import { asBrokerError } from "../../base/errors.js";
import { type Tracing, validTraceparent } from "../../base/tracing.js";
import type { Implementation, RpcContext } from "../service.js";

type Run = (input: unknown, context: RpcContext, send: unknown) => unknown;

/** Adds a span to each request that is part of a trace. Tool calls get theirs from the Dispatcher. */
export function traced({ service, rpcs }: Implementation, tracing: Tracing): Implementation {
  const entries = Object.entries(rpcs).map(([key, rpc]) => {
    if (rpc.needs === "dispatch") return [key, rpc];
    const name = `${service.typeName}/${service.method[key]?.name}`;
    return [key, { ...rpc, run: withSpan(name, rpc.run as Run, tracing) }];
  });
  return { service, rpcs: Object.fromEntries(entries) };
}

function withSpan(name: string, run: Run, tracing: Tracing): Run {
  return async (input, context, send) => {
    const traceparent = validTraceparent(context.traceparent) ?? context.call?.traceparent;
    if (!traceparent) return run(input, context, send);
    const attributes = { "tenon.caller": context.principal.id };
    const span = tracing.start({ name, kind: "server", traceparent, attributes });
    context.traceparent = span.traceparent;
    try {
      const response = await run(input, context, send);
      span.end();
      return response;
    } catch (error) {
      span.end(asBrokerError(error));
      throw error;
    }
  };
}
