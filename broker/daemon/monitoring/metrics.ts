import { Counter, collectDefaultMetrics, Gauge, Registry } from "prom-client";
import { VERSION } from "../../base/version.js";
import { hasEnded, type Operations } from "../../jobs/operations/operations.js";
import type { Models } from "../../models/models.js";
import type { Catalog } from "../../plugins/catalog.js";
import type { Replica } from "../../plugins/runtime/replica.js";
import type { Dispatcher } from "../../tools/dispatcher.js";
import { CallMetrics } from "./call-metrics.js";

interface MetricsDeps {
  readonly dispatcher: Dispatcher;
  readonly catalog: Catalog;
  readonly operations: Operations;
  readonly models: Models;
}

type Sample<Label extends string> = readonly [labels: Record<Label, string>, value: number];

/** A metric whose values are kept elsewhere, and are read at each scrape. */
interface ScrapedMetric<Label extends string> {
  readonly name: string;
  readonly help: string;
  readonly labelNames: readonly Label[];
  read(): Sample<Label>[] | Promise<Sample<Label>[]>;
}

const PLUGIN_STATES = ["available", "idle", "starting", "active", "restarting", "stopping", "failed"];

/** Registers every metric, and starts counting. */
export function collectMetrics({ dispatcher, catalog, operations, models }: MetricsDeps): Registry {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  dispatcher.addMonitor(new CallMetrics(registry));
  addPlugins(registry, catalog);
  addReplicas(registry, catalog);
  addOperations(registry, operations);
  addModels(registry, models);
  addScraped(registry, {
    name: "tenon_build_info",
    help: "The daemon's version.",
    labelNames: ["version"],
    read: () => [[{ version: VERSION }, 1]],
  });
  return registry;
}

function addPlugins(registry: Registry, catalog: Catalog): void {
  addScraped(registry, {
    name: "tenon_plugin_state",
    help: "1 for the state that the plugin is in, and 0 for the others.",
    labelNames: ["plugin", "state"],
    read: () =>
      catalog
        .all()
        .flatMap(({ name: plugin, supervisor }) =>
          PLUGIN_STATES.map((state) => [{ plugin, state }, Number(supervisor.state.name === state)] as const),
        ),
  });
  addScraped(registry, {
    name: "tenon_plugin_restarts_total",
    help: "How often the plugin was restarted after a fault.",
    labelNames: ["plugin"],
    read: () => catalog.all().map(({ name, supervisor }) => [{ plugin: name }, supervisor.restarts]),
  });
  addScraped(registry, {
    name: "tenon_waiting_calls",
    help: "Calls that wait for the plugin to start or to have a free slot.",
    labelNames: ["plugin"],
    read: () => catalog.all().map(({ name, gate }) => [{ plugin: name }, gate.waitingCalls]),
  });
}

/** These metrics cover only the plugins that have several replicas. */
function addReplicas(registry: Registry, catalog: Catalog): void {
  const replicas = (): (readonly [Record<"plugin" | "replica", string>, Replica])[] =>
    catalog
      .all()
      .flatMap(({ name: plugin, supervisor }) =>
        supervisor.replicas
          .filter(({ number }) => number)
          .map((replica) => [{ plugin, replica: `${replica.number}` }, replica] as const),
      );
  addScraped(registry, {
    name: "tenon_replica_state",
    help: "1 for the state that the replica is in, and 0 for the others.",
    labelNames: ["plugin", "replica", "state"],
    read: () =>
      replicas().flatMap(([labels, replica]) =>
        PLUGIN_STATES.map((state) => [{ ...labels, state }, Number(replica.state.name === state)] as const),
      ),
  });
  addScraped(registry, {
    name: "tenon_replica_restarts_total",
    help: "How often the replica was restarted after a fault.",
    labelNames: ["plugin", "replica"],
    read: () => replicas().map(([labels, { restarts }]) => [labels, restarts]),
  });
  addScraped(registry, {
    name: "tenon_replica_running_calls",
    help: "Calls that the replica has been sent and has not answered.",
    labelNames: ["plugin", "replica"],
    read: () => replicas().map(([labels, { lane }]) => [labels, lane.running.size]),
  });
}

function addOperations(registry: Registry, operations: Operations): void {
  const labelNames = ["kind", "state"] as const;
  addScraped(registry, {
    name: "tenon_operations",
    help: "Operations that are queued or running.",
    labelNames,
    read: async () => (await operations.countUnfinished()).map(({ count, ...labels }) => [labels, count]),
  });
  const ended = new Counter({
    name: "tenon_operations_ended_total",
    help: "Operations that have ended.",
    labelNames,
    registers: [registry],
  });
  operations.onChange(({ kind, state }) => {
    if (hasEnded({ state })) ended.inc({ kind, state });
  });
}

function addModels(registry: Registry, models: Models): void {
  addScraped(registry, {
    name: "tenon_model_tokens_total",
    help: "Tokens used since the database was made.",
    labelNames: ["model", "type"],
    read: async () =>
      (await models.status()).usage.flatMap(({ model, promptTokens, completionTokens }) => [
        [{ model, type: "prompt" }, Number(promptTokens)] as const,
        [{ model, type: "completion" }, Number(completionTokens)] as const,
      ]),
  });
}

/** Samples with the same labels are added up. By Prometheus's convention, a counter's name ends in _total. */
function addScraped<Label extends string>(
  registry: Registry,
  { read, ...naming }: ScrapedMetric<Label>,
): void {
  const collect = async (): Promise<void> => {
    const samples = await read();
    metric.reset();
    for (const [labels, value] of samples) metric.inc(labels, value);
  };
  const options = { ...naming, registers: [registry], collect };
  const metric = naming.name.endsWith("_total") ? new Counter<string>(options) : new Gauge<string>(options);
}
