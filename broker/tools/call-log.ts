import type { TenonError } from "#sdk/errors";
import { Listeners } from "../base/listeners.js";
import { clipped, type Outcome, outcomeOf, reasonOf, validTraceparent } from "../base/tracing.js";
import { whenAborted } from "../base/waiting.js";
import type { CallMonitor, MonitoredCall, RefusedCall } from "./call-monitor.js";

export interface LoggedCall {
  /** By `performance.now()`, which spares each call a second look at a clock. */
  readonly endedAt: number;
  readonly caller: string;
  readonly tool: string;
  readonly durationMs: number;
  readonly outcome: Outcome;
  readonly reason: string;
  readonly operationId: string | undefined;
  readonly traceparent: string;
}

const CAPACITY = 4096;

/** The last calls, in a ring. A reader holds only a position in it, so a slow one costs nothing. */
export class CallLog implements CallMonitor {
  readonly #ring: LoggedCall[] = [];
  #end = 0;
  #waiters: Listeners | undefined;

  /** The position of the oldest call that is kept. */
  get start(): number {
    return Math.max(this.#end - CAPACITY, 0);
  }

  /** The position that the next call gets. */
  get end(): number {
    return this.#end;
  }

  ended({ call, startedAt }: MonitoredCall, error: TenonError | undefined): void {
    const endedAt = performance.now();
    this.#add({
      endedAt,
      caller: call.caller.principal.id,
      tool: call.label,
      durationMs: endedAt - startedAt,
      outcome: outcomeOf(error),
      reason: error ? reasonOf(error) : "",
      operationId: call.operationId,
      traceparent: call.traceparent,
    });
  }

  refused({ toolId, caller, operationId }: RefusedCall, error: TenonError): void {
    this.#add({
      endedAt: performance.now(),
      caller: caller.principal.id,
      tool: clipped(toolId),
      durationMs: 0,
      outcome: "refused",
      reason: reasonOf(error),
      operationId,
      traceparent: validTraceparent(caller.traceparent) ?? "",
    });
  }

  /** The calls between two positions, both from `start` to `end`. */
  slice(from: number, to: number): LoggedCall[] {
    return Array.from(
      { length: to - from },
      (_, index) => this.#ring[(from + index) % CAPACITY] ?? [],
    ).flat();
  }

  /** Resolves with the next call, or when the signal is aborted. */
  next(signal: AbortSignal): Promise<void> {
    let releases: (() => void)[] = [];
    return new Promise<void>((resolve) => {
      this.#waiters ??= new Listeners();
      releases = [this.#waiters.add(resolve), whenAborted(signal, resolve)];
    }).finally(() => {
      for (const release of releases) release();
    });
  }

  #add(call: LoggedCall): void {
    this.#ring[this.#end++ % CAPACITY] = call;
    this.#waiters?.emit();
    this.#waiters = undefined;
  }
}
