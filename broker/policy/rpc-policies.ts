import type { DescMethod, DescService } from "@bufbuild/protobuf";
import { AdminService } from "#gen/admin";
import { ApprovalService } from "#gen/approvals";
import { ArchiveService } from "#gen/archive";
import { AuditService } from "#gen/audit";
import { CallLogService } from "#gen/calls";
import { ConsoleService } from "#gen/console";
import { EventService } from "#gen/events";
import { GraphService } from "#gen/graph";
import { IdentityService } from "#gen/identity";
import { ImportService } from "#gen/import";
import { LlmService } from "#gen/llm";
import { MemoryService } from "#gen/memory";
import { MountService } from "#gen/mounts";
import { OperationService } from "#gen/operations";
import { PluginProtocol } from "#gen/plugin";
import { SearchService } from "#gen/search";
import { StackService } from "#gen/stacks";
import { TokenService } from "#gen/tokens";
import { ToolService } from "#gen/tools";
import { TriggerService } from "#gen/triggers";
import { TrustService } from "#gen/trust";
import { WorkflowService } from "#gen/workflows";
import type { Caller } from "./access/caller.js";
import { isPermitted, type Need } from "./admission.js";

interface RpcPolicy {
  readonly needs: Need;
  /** Each use leaves a record in the audit log. Refusals do in any case. */
  readonly audited?: true;
}

const ADMINISTERS: RpcPolicy = { needs: "operator", audited: true };
const INSPECTS: RpcPolicy = { needs: "operator" };

/** The compiler refuses a service that has an RPC without a policy. */
function policiesOf<Service extends DescService>(
  service: Service,
  policies: Record<keyof Service["method"], RpcPolicy>,
): [DescMethod, RpcPolicy][] {
  return service.methods.map((method) => [method, policies[method.localName as keyof Service["method"]]]);
}

/** Who may use each RPC. Every transport reads this table, and adds no check of its own. */
const POLICIES = new Map([
  ...policiesOf(AdminService, {
    getStatus: INSPECTS,
    listPlugins: INSPECTS,
    addPlugin: ADMINISTERS,
    loadPlugin: ADMINISTERS,
    reloadPlugin: ADMINISTERS,
    updatePlugin: ADMINISTERS,
    rollBackPlugin: ADMINISTERS,
    debugPlugin: ADMINISTERS,
    unloadPlugin: ADMINISTERS,
    removePlugin: ADMINISTERS,
    readPluginLog: INSPECTS,
    getPluginConfig: INSPECTS,
    setPluginConfig: ADMINISTERS,
    setPluginSecret: ADMINISTERS,
    listSecrets: INSPECTS,
    deleteSecret: ADMINISTERS,
    rotateSecretKey: ADMINISTERS,
    reloadConfig: ADMINISTERS,
    listRules: INSPECTS,
    checkRules: INSPECTS,
    listWithheldTools: INSPECTS,
    acceptTools: ADMINISTERS,
    runPluginCommand: ADMINISTERS,
  }),
  ...policiesOf(ApprovalService, {
    listApprovals: { needs: "approver" },
    getApproval: { needs: "approver" },
    approveCall: { needs: "approver", audited: true },
    denyCall: { needs: "approver", audited: true },
  }),
  ...policiesOf(ArchiveService, {
    exportStack: ADMINISTERS,
    importStack: ADMINISTERS,
    backUpDatabase: ADMINISTERS,
    backUpHome: ADMINISTERS,
  }),
  ...policiesOf(AuditService, {
    listAuditRecords: INSPECTS,
  }),
  ...policiesOf(CallLogService, {
    readCallLog: INSPECTS,
    getCall: INSPECTS,
    getCallStats: INSPECTS,
  }),
  ...policiesOf(ConsoleService, {
    createConsoleLink: ADMINISTERS,
    listConsoleSessions: INSPECTS,
    endConsoleSessions: ADMINISTERS,
  }),
  ...policiesOf(EventService, {
    // Each type of event has a permission of its own, without which it is left out.
    readEvents: { needs: ["memory.read", "graph.read", "trust.read", "import", "operations", "approve"] },
    emitEvent: { needs: "memory.write" },
  }),
  ...policiesOf(GraphService, {
    createNode: { needs: "graph.write" },
    getNode: { needs: "graph.read" },
    getNodes: { needs: "graph.read" },
    updateNode: { needs: "graph.write" },
    deleteNode: { needs: "graph.write" },
    listNodes: { needs: "graph.read" },
    countNodes: { needs: "graph.read" },
    createEdge: { needs: "graph.write" },
    getEdge: { needs: "graph.read" },
    getEdges: { needs: "graph.read" },
    updateEdge: { needs: "graph.write" },
    deleteEdge: { needs: "graph.write" },
    listEdges: { needs: "graph.read" },
    countEdges: { needs: "graph.read" },
    createTemplate: { needs: "graph.write" },
    getTemplate: { needs: "graph.read" },
    getTemplates: { needs: "graph.read" },
    updateTemplate: { needs: "graph.write" },
    deleteTemplate: { needs: "graph.write" },
    listTemplates: { needs: "graph.read" },
    countTemplates: { needs: "graph.read" },
    getNeighbours: { needs: "graph.read" },
    findShortestPath: { needs: "graph.read" },
  }),
  ...policiesOf(IdentityService, {
    getIdentity: { needs: "anyone" },
  }),
  ...policiesOf(ImportService, {
    importDocument: { needs: "import" },
    uploadDocument: { needs: "import" },
    getDocument: { needs: "import" },
    listDocuments: { needs: "import" },
    deleteDocument: { needs: "import" },
    listDocumentPaths: { needs: "import" },
    deleteDocumentPath: { needs: "import" },
  }),
  ...policiesOf(LlmService, {
    chat: { needs: "llm" },
    queueChat: { needs: "llm" },
    waitChat: { needs: "llm" },
    embed: { needs: "llm" },
  }),
  ...policiesOf(MemoryService, {
    writeMemories: { needs: "memory.write" },
    searchMemories: { needs: "memory.read" },
    getMemory: { needs: "memory.read" },
    listMemories: { needs: "memory.read" },
    setGoalStatus: { needs: "memory.write" },
    forgetMemories: { needs: "memory.write" },
    loadMemory: { needs: "memory.read" },
    getRelationships: { needs: "memory.read" },
    getGoals: { needs: "memory.read" },
    settleDispute: { needs: "memory.write" },
    confirmMemories: ADMINISTERS,
    getLineage: INSPECTS,
  }),
  ...policiesOf(MountService, {
    beginLogin: ADMINISTERS,
    finishLogin: ADMINISTERS,
    getAccessToken: { needs: "plugin" },
    elicit: { needs: "plugin" },
  }),
  ...policiesOf(OperationService, {
    queueOperation: { needs: "operations" },
    getOperation: { needs: "operations" },
    waitOperation: { needs: "operations" },
    watchOperation: { needs: "operations" },
    cancelOperation: { needs: "operations" },
    listOperations: { needs: "operations" },
  }),
  ...policiesOf(PluginProtocol, {
    attach: { needs: "plugin" },
  }),
  ...policiesOf(SearchService, {
    // Each corpus has a permission of its own, which the search checks.
    search: { needs: ["memory.read", "graph.read"] },
  }),
  ...policiesOf(StackService, {
    listStacks: INSPECTS,
    createStack: ADMINISTERS,
    useStack: ADMINISTERS,
    detachStack: ADMINISTERS,
    deleteStack: ADMINISTERS,
  }),
  ...policiesOf(TokenService, {
    createToken: ADMINISTERS,
    listTokens: INSPECTS,
    revokeTokens: ADMINISTERS,
    listPermissions: INSPECTS,
  }),
  ...policiesOf(ToolService, {
    listTools: { needs: "tools.call" },
    searchTools: { needs: "tools.call" },
    watchTools: { needs: "tools.call" },
    callTool: { needs: "dispatch" },
    streamTool: { needs: "dispatch" },
    pipeline: { needs: "dispatch" },
  }),
  ...policiesOf(TriggerService, {
    listTriggers: INSPECTS,
    pauseTriggers: ADMINISTERS,
    resumeTriggers: ADMINISTERS,
    fireTrigger: ADMINISTERS,
  }),
  ...policiesOf(TrustService, {
    setTrust: { needs: "trust.write" },
    getTrustHistory: { needs: "trust.read" },
    getTrust: { needs: "trust.read" },
    getTrustImpact: INSPECTS,
    listTrustSuggestions: INSPECTS,
    listSources: INSPECTS,
  }),
  ...policiesOf(WorkflowService, {
    checkWorkflow: { needs: "tools.call" },
    runWorkflow: { needs: "tools.call" },
    addWorkflow: ADMINISTERS,
    getWorkflow: { needs: "tools.call" },
    getWorkflowSchema: { needs: "tools.call" },
    removeWorkflow: ADMINISTERS,
    listWorkflows: { needs: "tools.call" },
    listWorkflowRuns: { needs: "tools.call" },
    getWorkflowRun: { needs: "tools.call" },
    listWorkflowCalls: { needs: "tools.call" },
    cancelWorkflowRun: { needs: "tools.call" },
  }),
]);

/** The RPCs that the caller's permissions allow. */
export function rpcsFor(caller: Caller): DescMethod[] {
  return [...POLICIES].flatMap(([method, { needs }]) => (isPermitted(caller, needs) ? [method] : []));
}

/** It goes by the verb, so that an RPC with a new one counts as an act. */
export function onlyLooks({ name }: DescMethod): boolean {
  return /^(Get|List|Read|Check|Count|Find|Search|Wait|Watch|LoadMemory$)/.test(name);
}

export function policyOf(method: DescMethod): RpcPolicy {
  const policy = POLICIES.get(method);
  if (!policy) throw new Error(`${method.parent.typeName}.${method.name} has no policy`);
  return policy;
}
