import type { TenonError } from "#sdk/errors";
import { clipped, type OpenSpan, type Tracing } from "../base/tracing.js";
import type { CallMonitor, MonitoredCall, RefusedCall } from "./call-monitor.js";
import type { OpenCall } from "./open-call.js";

/** A span for each tool call. It becomes the parent of all that the plugin does for the call. */
export class CallSpans implements CallMonitor {
  readonly #tracing: Tracing;
  readonly #open = new Map<OpenCall, OpenSpan>();

  constructor(tracing: Tracing) {
    this.#tracing = tracing;
  }

  started({ call, tool }: MonitoredCall): void {
    const { caller, operationId } = call;
    const span = this.#start({ toolId: tool.id, tool, caller, operationId });
    call.traceparent = span.traceparent;
    this.#open.set(call, span);
  }

  ended({ call }: MonitoredCall, error: TenonError | undefined): void {
    this.#open.get(call)?.end(error);
    this.#open.delete(call);
  }

  refused(call: RefusedCall, error: TenonError): void {
    this.#start(call).end(error);
  }

  #start({ toolId, tool, caller, operationId }: RefusedCall): OpenSpan {
    return this.#tracing.start({
      // Backends index names, so a caller must not be able to make up new ones.
      name: tool ? `call ${tool.id}` : "call",
      kind: "server",
      traceparent: caller.traceparent,
      attributes: {
        "tenon.tool": tool?.id ?? clipped(toolId),
        "tenon.plugin": tool?.provider.name,
        "tenon.caller": caller.principal.id,
        "tenon.operation.id": operationId,
      },
    });
  }
}
