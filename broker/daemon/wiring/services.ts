import type { Implementation } from "../../api/service.js";
import { adminService } from "../../api/services/admin.js";
import { approvalService } from "../../api/services/approvals.js";
import { archiveService } from "../../api/services/archive.js";
import { auditService } from "../../api/services/audit.js";
import { callLogService } from "../../api/services/calls.js";
import { eventService } from "../../api/services/events.js";
import { graphService } from "../../api/services/graph.js";
import { identityService } from "../../api/services/identity.js";
import { importService } from "../../api/services/import.js";
import { llmService } from "../../api/services/llm.js";
import { type Load, memoryService } from "../../api/services/memory.js";
import { mountService } from "../../api/services/mounts.js";
import { operationService } from "../../api/services/operations.js";
import { pluginProtocol } from "../../api/services/plugin-protocol.js";
import { searchService } from "../../api/services/search.js";
import { stackService } from "../../api/services/stacks.js";
import { tokenService } from "../../api/services/tokens.js";
import { toolService } from "../../api/services/tools.js";
import { triggerService } from "../../api/services/triggers.js";
import { trustService } from "../../api/services/trust.js";
import { workflowService } from "../../api/services/workflows.js";
import { loadWorkingMemory } from "../../knowledge/memory/load/working-memory.js";
import { SourceReview } from "../../knowledge/sources/review.js";
import type { Reloader } from "../reload.js";
import type { Base } from "./base.js";
import type { Data } from "./data.js";
import type { Plugins } from "./plugins.js";
import { knownPrincipals } from "./principals.js";
import { type Served, statusReader } from "./status.js";
import type { Work } from "./work.js";

export type Deps = Base & Data & Plugins & Work;

/** What clients and plugins both use. */
export function clientServices(deps: Deps): Implementation[] {
  return [
    toolService(deps.dispatcher, deps.limits, deps.config.aliases, deps.toolSearch),
    memoryService(deps.memories, loader(deps)),
    trustService(
      deps.trust,
      (entity) => knownPrincipals(deps, entity),
      new SourceReview(deps.store, deps.stacks, deps.trust),
    ),
    llmService(deps.models, deps.chats),
    searchService(deps.search),
    operationService(deps.operations),
    workflowService(deps.workflows),
    graphService(deps.graph, deps.trust.reads),
    importService(deps.imports, deps.documents),
    eventService(deps.events),
    approvalService(deps.approvals),
    identityService(),
  ];
}

/** What only a plugin or the operator uses. */
export function localServices(deps: Deps, served: Served, reloader: Reloader): Implementation[] {
  return [
    pluginProtocol(),
    mountService(deps),
    auditService(deps.audit, deps.refusals),
    callLogService(deps.history),
    archiveService(deps.archive, deps),
    triggerService(deps.triggers),
    stackService(deps.stacks),
    tokenService(deps.clientTokens, deps.stacks),
    adminService({ ...deps, status: statusReader(deps, served, reloader), reload: () => reloader.reload() }),
  ];
}

export function loader({ store, stacks, trust, loadHooks }: Deps): Load {
  return (caller, request) =>
    loadWorkingMemory(caller, request, {
      store,
      stacks,
      trust,
      askPlugins: (stackId, ownJson, loader) => loadHooks.ask(loader, stackId, ownJson),
    });
}
