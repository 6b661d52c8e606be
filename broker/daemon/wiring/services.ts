import { create } from "@bufbuild/protobuf";
import { timestampNow } from "@bufbuild/protobuf/wkt";
import { type GetStatusResponse, GetStatusResponseSchema } from "#gen/admin";
import { TenonError } from "#sdk/errors";
import { traced } from "../../api/grpc/traced.js";
import type { Implementation } from "../../api/service.js";
import { adminService } from "../../api/services/admin.js";
import { archiveService } from "../../api/services/archive.js";
import { auditService } from "../../api/services/audit.js";
import { callLogService } from "../../api/services/calls.js";
import { graphService } from "../../api/services/graph.js";
import { importService } from "../../api/services/import.js";
import { llmService } from "../../api/services/llm.js";
import { type Load, memoryService } from "../../api/services/memory.js";
import { operationService } from "../../api/services/operations.js";
import { pluginProtocol } from "../../api/services/plugin-protocol.js";
import { searchService } from "../../api/services/search.js";
import { stackService } from "../../api/services/stacks.js";
import { tokenService } from "../../api/services/tokens.js";
import { toolService } from "../../api/services/tools.js";
import { trustService } from "../../api/services/trust.js";
import { workflowService } from "../../api/services/workflows.js";
import { PROTOCOL_VERSION, VERSION } from "../../base/version.js";
import { loadWorkingMemory } from "../../knowledge/memory/load/working-memory.js";
import { withPlugins } from "../../plugins/status.js";
import { isPostgresUrl, nameOfDatabase } from "../../store/location.js";
import type { Store } from "../../store/store.js";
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
