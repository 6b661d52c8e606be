import type { DestinationStream } from "pino";
import { asOperator, byAnyToken, byLaunchToken } from "../api/grpc/authentication.js";
import { listen } from "../api/grpc/server.js";
import type { Implementation } from "../api/service.js";
import { consoleService } from "../api/services/console.js";
import { Config } from "../base/config/config.js";
import { type Home, operatorAddress } from "../base/home/home.js";
import { clearStartFailure } from "../base/home/start-failure.js";
import { Listeners } from "../base/listeners.js";
import { MemoryBudget } from "../base/memory-budget.js";
import type { TlsIdentity } from "../base/network/endpoint.js";
import { VERSION } from "../base/version.js";
import { aborted } from "../base/waiting.js";
import { WorkerPool } from "../base/workers/pool.js";
import type { PluginHost } from "../plugins/host.js";
import { claimHome } from "../store/lock.js";

import { withCleanups } from "./cleanups.js";

import { Reloader } from "./reload.js";
import { LoopbackConsole } from "./wiring/console.js";
import { openData } from "./wiring/data.js";
import { listenForHttp, listenForMcp } from "./wiring/http.js";
import { shrinkWhenIdle } from "./wiring/idle-memory.js";
import { openDaemonLog } from "./wiring/log.js";
import { openTracing, serveMetrics } from "./wiring/monitoring.js";
import { type ListenFlags, type Plans, planListeners } from "./wiring/plans.js";
import { openPlugins } from "./wiring/plugins.js";
import { listenForClients } from "./wiring/remote.js";
import { clientServices, type Deps, localServices } from "./wiring/services.js";
import type { Served } from "./wiring/status.js";
import { openWork } from "./wiring/work.js";

export interface DaemonOptions extends ListenFlags {
  /** More folders to find plugins in, as absolute paths. */
  readonly pluginDirs: readonly string[];
  /** Stands in for TENON_DATABASE, which a process has only one of. */
  readonly databaseUrl?: string;
  /** Gets a copy of each line of the log. */
  readonly logStream?: DestinationStream;
  /** Shuts the daemon down. */
  readonly signal: AbortSignal;
  /** Called once every plugin has started or failed. */
  onReady?(failed: string[], host: PluginHost, served: Served): void;
}

/** Wires the parts together and runs them until the signal is aborted. Settles once all is shut down. */
export function runDaemon(home: Home, options: DaemonOptions): Promise<void> {
  return withCleanups(async (defer) => {
    const config = Config.load(home, options.databaseUrl);
    const plans = planListeners(options, config);
    defer(await claimHome(home));
    const { log, close } = openDaemonLog(home, config, options.logStream);
    defer(close);
    const tracing = await openTracing({ config, log, defer });
    const budget = new MemoryBudget(config.limits.maxInFlightBytes);
    const workers = new WorkerPool(config.limits);
    defer(() => workers.close());
    const renewals = new Listeners<TlsIdentity>();
    const base = { budget, workers, home, config, tracing, limits: config.limits, log, renewals, defer };
    const data = await openData(base);
    const plugins = await openPlugins(base, data, options.pluginDirs);
    const work = await openWork(base, data, plugins);
    await serve({ ...base, ...data, ...plugins, ...work }, plans, options);
  });
}

async function serve(deps: Deps, plans: Plans, { signal, onReady, ...flags }: DaemonOptions): Promise<void> {
  const { log, defer, host, catalog, operations, triggers, approvals } = deps;
  await serveMetrics(deps);
  const http = plans.http && (await listenForHttp(plans.http, deps));
  const mcp = plans.mcp && (await listenForMcp(plans.mcp, deps));
  const remote = plans.remote && (await listenForClients(plans.remote, deps));
  const served = { listenAddress: remote?.address ?? "", mcpUrl: mcp?.url ?? "", httpUrl: http?.url ?? "" };
  const loopbackConsole = new LoopbackConsole(deps, () => services);
  defer(() => loopbackConsole.close());
  const services: Implementation[] = [
    ...clientServices(deps),
    ...localServices(deps, served, new Reloader(deps, flags)),
    consoleService(deps.consoleSessions, () => loopbackConsole.serve()),
  ];
  const local = { ...deps, services };
  const pluginSide = await listen({
    ...local,
    address: deps.address,
    authenticate: byLaunchToken(deps.launchTokens),
  });
  defer(() => pluginSide.close());
  const address = operatorAddress(deps.home);
  const authenticate = asOperator(byAnyToken(deps.clientTokens, deps.launchTokens));
  const operatorSide = await listen({ ...local, address, authenticate });
  defer(() => operatorSide.close());

  defer(() => operations.close());
  defer(() => host.stopAll());
  // After the operations, whose writes it may be waiting for.
  defer(() => approvals.stop());
  defer(() => operations.stop());
  pluginSide.setServing(true);
  await Promise.race([host.startAll(), aborted(signal)]);
  if (!signal.aborted) {
    for (const warning of catalog.warnings) log.warn({ warning }, "discovery_warning");
    await operations.resume();
    approvals.start((id) => operations.wake(id));
    triggers.start();
    defer(() => triggers.stop());
    await loopbackConsole.resume();
    operatorSide.setServing(true);
    remote?.setServing(true);
    mcp?.setServing();
    http?.setServing();
    clearStartFailure(deps.home);
    log.info({ address, version: VERSION }, "ready");
    const failed = catalog.all().filter(({ supervisor }) => supervisor.state.name === "failed");
    onReady?.(
      failed.map(({ name }) => name),
      host,
      served,
    );
    defer(shrinkWhenIdle());
    await aborted(signal);
  }
  log.info("stopping");
  operatorSide.setServing(false);
  remote?.setServing(false);
}
