import { Counter, Gauge, Histogram, type Registry } from "prom-client";
import type { TenonError } from "#sdk/errors";
import { outcomeOf } from "../../base/tracing.js";
import type { CallMonitor, MonitoredCall, RefusedCall } from "../../tools/call-monitor.js";
import type { Tool } from "../../tools/tool.js";

type Labels = Readonly<Record<"plugin" | "tool", string>>;

/** A plugin may register new tools without end, and a series is never dropped. */
const MAX_TOOLS_PER_PLUGIN = 500;
/** These labels cannot clash with a tool's id, which always has a dot. */
const OTHER_TOOLS = "other";
const UNKNOWN: Labels = { plugin: "", tool: "unknown" };
const BUCKETS_SECONDS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60];

export class CallMetrics implements CallMonitor {
  readonly #calls: Counter;
  readonly #durations: Histogram;
  readonly #open: Gauge;
  readonly #toolsByPlugin = new Map<string, Set<string>>();

  constructor(registry: Registry) {
    const shared = { registers: [registry], labelNames: ["plugin", "tool"] };
    this.#calls = new Counter({
      ...shared,
      name: "tenon_calls_total",
      help: "Tool calls that have ended or were refused.",
      labelNames: [...shared.labelNames, "outcome"],
    });
    this.#durations = new Histogram({
      ...shared,
      name: "tenon_call_duration_seconds",
      help: "How long tool calls took, with any wait for the plugin.",
      buckets: BUCKETS_SECONDS,
    });
    this.#open = new Gauge({ ...shared, name: "tenon_open_calls", help: "Tool calls that run or wait." });
  }

  started({ tool }: MonitoredCall): void {
    this.#open.inc(this.#labelsOf(tool));
  }

  ended({ tool, startedAt }: MonitoredCall, error: TenonError | undefined): void {
    const labels = this.#labelsOf(tool);
    this.#open.dec(labels);
    this.#durations.observe(labels, (performance.now() - startedAt) / 1000);
    this.#calls.inc({ ...labels, outcome: outcomeOf(error) });
  }

  refused({ tool }: RefusedCall): void {
    this.#calls.inc({ ...(tool ? this.#labelsOf(tool) : UNKNOWN), outcome: "refused" });
  }

  #labelsOf({ id, provider: { name: plugin } }: Tool): Labels {
    const known = this.#toolsByPlugin.get(plugin) ?? new Set();
    if (known.size === 0) this.#toolsByPlugin.set(plugin, known);
    if (known.size < MAX_TOOLS_PER_PLUGIN) known.add(id);
    return { plugin, tool: known.has(id) ? id : OTHER_TOOLS };
  }
}
