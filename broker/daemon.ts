import { join } from "node:path";
import { create } from "@bufbuild/protobuf";
import { timestampNow } from "@bufbuild/protobuf/wkt";
import type { Logger } from "pino";
import { GetStatusResponseSchema } from "#gen/admin";
import { ServiceKind } from "#gen/tools";
import { LaunchTokens } from "./access/credentials.js";
import { Archive } from "./archive/archive.js";
import { claimHome } from "./claim-home.js";
import { Config } from "./config/config.js";
import { openDaemonLog } from "./daemon-log.js";
import { nodeCorpus } from "./graph/corpus.js";
import { Graph } from "./graph/graph.js";
import { adminService } from "./grpc/admin.js";
import { archiveService } from "./grpc/archive.js";
import { asOperator, byLaunchToken } from "./grpc/authentication.js";
import { graphService } from "./grpc/graph.js";
import { importService } from "./grpc/import.js";
import { llmService } from "./grpc/llm.js";
import { type Load, memoryService } from "./grpc/memory.js";
import { operationService } from "./grpc/operations.js";
import { pluginProtocol } from "./grpc/plugin-protocol.js";
import { searchService } from "./grpc/search.js";
import { listen } from "./grpc/server.js";
import { stackService } from "./grpc/stacks.js";
import { toolService } from "./grpc/tools.js";
import { trustService } from "./grpc/trust.js";
import { workflowService } from "./grpc/workflows.js";
import { type Home, operatorAddress } from "./home.js";
import { chunkCorpus } from "./import/chunks.js";
import { Documents } from "./import/documents.js";
import { Imports } from "./import/imports.js";
import { keepSweeping } from "./import/sweep.js";
import { Models } from "./llm/models.js";
import { QueuedChats } from "./llm/queued-chats.js";
import { memoryCorpus } from "./memory/corpus.js";
import { loadWorkingMemory } from "./memory/load/working-memory.js";
import { Memories } from "./memory/memories.js";
import { Stacks } from "./memory/stacks.js";
import { Operations } from "./operations/operations.js";
import { Catalog } from "./plugins/catalog.js";
import { Children } from "./plugins/children.js";
import { pluginDirs } from "./plugins/discovery.js";
import { PluginHost } from "./plugins/host.js";
import { Installer } from "./plugins/installer.js";
import type { Link } from "./plugins/link.js";
import { LoadParts } from "./plugins/load-parts.js";
import { currentPrincipal } from "./plugins/principals.js";
import { withPlugins } from "./plugins/status.js";
import { openSearch } from "./search/open-search.js";
import { openStore } from "./store/store.js";
import { Dispatcher } from "./tools/dispatcher.js";
import { ToolRegistry } from "./tools/registry.js";
import { Trust } from "./trust/trust.js";
import { PROTOCOL_VERSION, VERSION } from "./version.js";
import { aborted } from "./waiting.js";
import { Workflows } from "./workflows/workflows.js";

export interface DaemonOptions {
  /** More folders to find plugins in, as absolute paths. */
  readonly pluginDirs: readonly string[];
  readonly logToStderr: boolean;
  /** Shuts the daemon down. */
  readonly signal: AbortSignal;
  /** Each plugin is active, but for those named. */
  onReady?(failed: string[], host: PluginHost): void;
}

/** Notes what to undo at shutdown, which happens last first. */
type Defer = (undo: () => unknown) => void;

/** Runs until the signal is aborted, and settles once all is shut down. */
export async function runDaemon(home: Home, options: DaemonOptions): Promise<void> {
  const undos: (() => unknown)[] = [];
  const defer: Defer = (undo) => undos.unshift(undo);
  try {
    const config = Config.load(home);
    defer(await claimHome(home));
    const { log, close } = openDaemonLog(home, config, options);
    defer(close);
    await serve(home, { config, log, options, defer });
  } finally {
    for (const undo of undos) await undo();
  }
}

/** The one place that wires the parts together. */
async function serve(
  home: Home,
  { config, log, options, defer }: { config: Config; log: Logger; options: DaemonOptions; defer: Defer },
): Promise<void> {
  const { limits } = config;
  const startedAt = timestampNow();

  const store = await openStore(home.databaseFile);
  defer(() => store.close());
  const { coreId } = store;
  const models = new Models({ settings: config.llm, limits, store, log });
  defer(() => models.close());
  const stacks = await Stacks.open(store);
  const trust = await Trust.open(store, stacks);
  const corpora = [memoryCorpus(store), nodeCorpus(store), chunkCorpus(store)];
  const { search, vectors, embedder } = openSearch({ store, stacks, trust, models, corpora, log });
  defer(() => embedder?.stop());
  const memories = new Memories(store, stacks, trust, vectors);
  const graph = new Graph({ store, stacks, trust, limits });
  const archive = await Archive.open({
    store,
    stacks,
    trust,
    scratchDir: join(home.root, "archive-scratch"),
  });

  const registry = new ToolRegistry(log);
  const tokens = new LaunchTokens<Link>();
  const children = new Children(join(home.runDir, "children"), limits, log);
  const offered = [
    ServiceKind.MEMORY,
    ServiceKind.TRUST,
    ServiceKind.GRAPH,
    ServiceKind.IMPORT,
    ServiceKind.OPERATIONS,
    ServiceKind.SEARCH,
    ServiceKind.TOOLS,
  ];
  if (models.isConfigured) offered.push(ServiceKind.LLM);
  const address = `unix://${home.pluginSocket}`;
  const parts = {
    home,
    config,
    limits,
    log,
    coreId,
    stacks,
    registry,
    tokens,
    children,
    address,
    services: () => offered,
  };
  const catalog = new Catalog(
    pluginDirs([home.pluginsDir, ...config.pluginDirs, ...options.pluginDirs]),
    parts,
  );
  const host = new PluginHost(catalog, parts);
  const installer = new Installer(host, parts);
  defer(() => installer.idle());
  const dispatcher = new Dispatcher({
    registry,
    stacks,
    trust,
    limits,
    explainMissing: (id) => catalog.explainMissing(id),
  });
  const operations = await Operations.open({
    registry,
    store,
    stacks,
    dispatcher,
    limits,
    log,
    principalOf: (owner) => currentPrincipal(owner, catalog, config),
  });
  const workflows = await Workflows.open({ store, registry, dispatcher, operations, limits, log });
  stacks.onChange(() => {
    for (const plugin of catalog.all()) plugin.sendContext();
  });

  const identity = {
    coreId,
    version: VERSION,
    protocolVersion: PROTOCOL_VERSION,
    pid: process.pid,
    home: home.root,
    startedAt,
  };
  const status = async () =>
    withPlugins(
      create(GetStatusResponseSchema, {
        ...identity,
        activeStackId: stacks.active,
        stacks: await stacks.list(),
        models: await models.status(),
        embedding: await embedder?.status(),
      }),
      host,
      limits,
    );

  const loadParts = new LoadParts(catalog, trust, limits);
  const load: Load = (context, request) =>
    loadWorkingMemory(context, request, {
      store,
      stacks,
      trust,
      askPlugins: (stackId, ownJson) => loadParts.ask(context, stackId, ownJson),
    });

  const importParts = { store, stacks, trust, operations, limits, log };
  const imports = new Imports(importParts);
  defer(keepSweeping(importParts));

  const shared = [
    toolService(dispatcher, limits),
    memoryService(memories, load),
    trustService(trust),
    llmService(models, new QueuedChats(models, operations)),
    searchService(search),
    operationService(operations),
    workflowService(workflows),
    graphService(graph),
    importService(imports, new Documents(importParts, imports)),
  ];
  const services = [
    ...shared,
    pluginProtocol(),
    archiveService(archive),
    stackService(stacks),
    adminService({ host, installer, config, stacks, status }),
  ];
  const byToken = byLaunchToken(tokens);
  await children.endOrphans();
  const pluginSide = await listen({ address, services, authenticate: byToken, limits, log });
  defer(() => pluginSide.close());
  const operatorSide = await listen({
    address: operatorAddress(home),
    services,
    authenticate: asOperator(byToken),
    limits,
    log,
  });
  defer(() => operatorSide.close());

  defer(() => operations.close());
  defer(() => host.stopAll());
  defer(() => operations.stop());
  pluginSide.setServing(true);
  await Promise.race([host.startAll(), aborted(options.signal)]);
  if (!options.signal.aborted) {
    for (const warning of catalog.warnings) log.warn({ warning }, "discovery_warning");
    await operations.resume();
    operatorSide.setServing(true);
    log.info({ address: operatorAddress(home), version: VERSION }, "ready");
    const failed = catalog.all().filter(({ supervisor }) => supervisor.state.name === "failed");
    options.onReady?.(
      failed.map(({ name }) => name),
      host,
    );
    await aborted(options.signal);
  }
  log.info("stopping");
  operatorSide.setServing(false);
}
