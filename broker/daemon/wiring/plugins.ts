import { join } from "node:path";
import { ServiceKind } from "#gen/tools";
import { Catalog } from "../../plugins/catalog.js";
import { PluginHost } from "../../plugins/host.js";
import { Installer } from "../../plugins/installer.js";
import { LoadHooks } from "../../plugins/load-hooks.js";
import { pluginDirs } from "../../plugins/manifest/discovery.js";
import { Children } from "../../plugins/process/children.js";
import { MemoryGuard } from "../../plugins/process/memory-guard.js";
import { Debugging } from "../../plugins/runtime/debugging.js";
import type { Link } from "../../plugins/runtime/link.js";
import type { State } from "../../plugins/runtime/replica.js";
import { recordState } from "../../plugins/state-events.js";
import { LaunchTokens } from "../../policy/access/credentials.js";
import { RateLimits } from "../../policy/access/rate-limits.js";
import { Admission } from "../../policy/admission.js";
import { Approvals } from "../../policy/approvals/approvals.js";
import { Refusals } from "../../policy/audit/refusals.js";
import { compileRules, Rules } from "../../policy/rules/rules.js";
import { auditRefusals, trackReads } from "../../tools/call-monitor.js";
import { CallSpans } from "../../tools/call-spans.js";
import { Dispatcher } from "../../tools/dispatcher.js";
import { History } from "../../tools/history/history.js";
import { Pins } from "../../tools/pins.js";
import { ToolRegistry } from "../../tools/registry.js";
import type { Base } from "./base.js";
import type { Data } from "./data.js";

export interface Plugins {
  /** The gRPC target of the plugins' socket. */
  readonly address: string;
  readonly launchTokens: LaunchTokens<Link>;
  readonly catalog: Catalog;
  readonly host: PluginHost;
  readonly installer: Installer;
  readonly loadHooks: LoadHooks;
  readonly registry: ToolRegistry;
  readonly dispatcher: Dispatcher;
  readonly history: History;
  readonly rules: Rules;
  readonly approvals: Approvals;
  readonly pins: Pins;
  readonly admission: Admission;
  readonly rates: RateLimits;
  readonly refusals: Refusals;
}

const ALWAYS_OFFERED = [
  ServiceKind.MEMORY,
  ServiceKind.TRUST,
  ServiceKind.GRAPH,
  ServiceKind.IMPORT,
  ServiceKind.OPERATIONS,
  ServiceKind.SEARCH,
  ServiceKind.TOOLS,
];

/** The plugins and the way to their tools. None is started yet. */
export async function openPlugins(base: Base, data: Data, moreDirs: readonly string[]): Promise<Plugins> {
  const { home, config, limits, log, defer } = base;
  const { store, stacks, trust, models, secrets } = data;
  const registry = new ToolRegistry(log);
  const tokens = new LaunchTokens<Link>();
  const children = new Children(join(home.runDir, "children"), limits, log);
  await children.endOrphans();
  const address = `unix://${home.pluginSocket}`;
  const pins = await Pins.open(store, config);
  const deps = {
    pins,
    ...base,
    coreId: store.coreId,
    stacks,
    registry,
    tokens,
    children,
    memoryGuard: new MemoryGuard(log),
    debugging: new Debugging(),
    address,
    secrets,
    services: () => (models.isConfigured ? [...ALWAYS_OFFERED, ServiceKind.LLM] : ALWAYS_OFFERED),
    onPluginState: (name: string, state: State) => recordState(name, state, { store, log }),
    wake: (name: string): Promise<void> => host.wake(catalog.get(name)),
    isNeeded: (name: string): boolean => host.isNeeded(catalog.get(name)),
  };
  const catalog: Catalog = new Catalog(
    pluginDirs([home.pluginsDir, ...config.pluginDirs, ...moreDirs]),
    deps,
  );
  const host: PluginHost = new PluginHost(catalog, deps);
  const installer = new Installer(host, deps);
  defer(() => installer.idle());
  stacks.onChange(() => {
    for (const plugin of catalog.all()) plugin.sendContext();
  });
  secrets.changes.add((owner) => catalog.find(owner)?.sendContext());
  pins.changes.add(() => {
    for (const plugin of catalog.all()) plugin.registrations.applyPins();
  });
  const explainMissing = (id: string) => catalog.explainMissing(id);
  const rates = new RateLimits(config.rateLimits);
  const rules = new Rules(trust, base.workers);
  rules.use(await compileRules(config.rules));
  const approvals = new Approvals({ store, audit: data.audit, limits, log });
  const pluginOf = (id: string) =>
    id.startsWith("plugin:") ? catalog.find(id.slice("plugin:".length)) : undefined;
  const history = new History({ store, config, log, pluginOf });
  defer(() => history.close());
  const admission = new Admission(trust, rates, rules);
  const dispatcher = new Dispatcher({
    budget: base.budget,
    workers: base.workers,
    registry,
    admission,
    approvals,
    pluginOf,
    recordStart: (call) => history.recordStart(call),
    stacks,
    limits,
    log,
    explainMissing,
  });
  const refusals = new Refusals({
    audit: data.audit,
    isTool: (id) => registry.get(id) !== undefined,
    isStack: (id) => stacks.ids.has(id),
  });
  defer(() => refusals.flush());
  dispatcher.addMonitor(auditRefusals(refusals));
  dispatcher.addMonitor(history);
  dispatcher.addMonitor(trackReads(trust.reads));
  if (base.tracing) dispatcher.addMonitor(new CallSpans(base.tracing));
  const loadHooks = new LoadHooks(catalog, trust, limits);
  return {
    admission,
    rates,
    refusals,
    address,
    launchTokens: tokens,
    catalog,
    host,
    installer,
    loadHooks,
    registry,
    dispatcher,
    history,
    rules,
    approvals,
    pins,
  };
}
