import { create } from "@bufbuild/protobuf";
import { timestampNow } from "@bufbuild/protobuf/wkt";
import { type GetStatusResponse, GetStatusResponseSchema } from "#gen/admin";
import { TenonError } from "#sdk/errors";
import { adminService } from "../grpc/admin.js";
import { archiveService } from "../grpc/archive.js";
import { auditService } from "../grpc/audit.js";
import { callLogService } from "../grpc/calls.js";
import { graphService } from "../grpc/graph.js";
import { importService } from "../grpc/import.js";
import { llmService } from "../grpc/llm.js";
import { type Load, memoryService } from "../grpc/memory.js";
import { operationService } from "../grpc/operations.js";
import { pluginProtocol } from "../grpc/plugin-protocol.js";
import { searchService } from "../grpc/search.js";
import type { Implementation } from "../grpc/service.js";
import { stackService } from "../grpc/stacks.js";
import { tokenService } from "../grpc/tokens.js";
import { toolService } from "../grpc/tools.js";
import { traced } from "../grpc/traced.js";
import { trustService } from "../grpc/trust.js";
import { workflowService } from "../grpc/workflows.js";
import { loadWorkingMemory } from "../memory/load/working-memory.js";
import { withPlugins } from "../plugins/status.js";
import { isPostgresUrl, nameOfDatabase } from "../store/location.js";
import type { Store } from "../store/store.js";
import { PROTOCOL_VERSION, VERSION } from "../version.js";
import type { Base } from "./base.js";
import type { Data } from "./data.js";
import type { Plugins } from "./plugins.js";
import type { Work } from "./work.js";

export type Parts = Base & Data & Plugins & Work;

/** Where the daemon listens besides its sockets. Empty means nowhere. */
export type Served = Pick<GetStatusResponse, "listenAddress" | "mcpUrl">;

/** What clients and plugins both use. */
export function clientServices(parts: Parts): Implementation[] {
  const { tracing } = parts;
  const services = [
    toolService(parts.dispatcher, parts.limits, parts.config.aliases),
    memoryService(parts.memories, loader(parts)),
    trustService(parts.trust),
    llmService(parts.models, parts.chats),
    searchService(parts.search),
    operationService(parts.operations),
    workflowService(parts.workflows),
    graphService(parts.graph),
    importService(parts.imports, parts.documents),
  ];
  return tracing ? services.map((service) => traced(service, tracing)) : services;
}

/** What only a plugin or the operator uses. */
export function localServices(parts: Parts, served: Served): Implementation[] {
  return [
    pluginProtocol(),
    auditService(parts.audit, parts.refusals),
    callLogService(parts.callLog),
    archiveService(parts.archive),
    stackService(parts.stacks),
    tokenService(parts.clientTokens, parts.stacks),
    adminService({ ...parts, status: statusReader(parts, served) }),
  ];
}

export function loader({ store, stacks, trust, loadParts }: Parts): Load {
  return (context, request) =>
    loadWorkingMemory(context, request, {
      store,
      stacks,
      trust,
      askPlugins: (stackId, ownJson) => loadParts.ask(context, stackId, ownJson),
    });
}

function statusReader(
  { home, config, limits, store, stacks, models, embedder, host }: Parts,
  served: Served,
): () => Promise<GetStatusResponse> {
  const startedAt = timestampNow();
  return async () => {
    const core = create(GetStatusResponseSchema, {
      coreId: store.coreId,
      version: VERSION,
      protocolVersion: PROTOCOL_VERSION,
      pid: process.pid,
      home: home.root,
      database: nameOfDatabase(config.database),
      warnings: isPostgresUrl(config.database) ? await lackOfVectors(store) : [],
      startedAt,
      ...served,
      activeStackId: stacks.active,
      stacks: await stacks.list(),
      models: await models.status(),
      embedding: await embedder?.status(),
    });
    return withPlugins(core, host, limits);
  };
}

async function lackOfVectors(store: Store): Promise<string[]> {
  try {
    await store.read((db) => store.vectorIndex.check(db));
    return [];
  } catch (error) {
    return [TenonError.from(error).message];
  }
}
