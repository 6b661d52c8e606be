import { create } from "@bufbuild/protobuf";
import { LoadFormat, type LoadMemoryRequest, LoadMemoryRequestSchema, MemoryService } from "#gen/memory";
import { ToolService } from "#gen/tools";
import { Listeners } from "../../base/listeners.js";
import type { MemoryBudget } from "../../base/memory-budget.js";
import type { WorkerPool } from "../../base/workers/pool.js";
import type { Loaded } from "../../knowledge/memory/load/working-memory.js";
import type { ToolQuery, ToolSearch } from "../../knowledge/search/tool-search.js";
import { type Caller, newCaller } from "../../policy/access/caller.js";
import type { Principal } from "../../policy/access/principal.js";
import type { Refusals } from "../../policy/audit/refusals.js";
import type { Dispatcher } from "../../tools/dispatcher.js";
import { Endpoint, type EndpointDeps } from "../endpoint.js";
import type { Backend, BackendTool } from "./backend.js";
import { Conversations } from "./conversations.js";

const LISTED = { includeMcpMethods: true };

export interface BackendDeps extends EndpointDeps {
  readonly dispatcher: Dispatcher;
  readonly toolSearch: ToolSearch;
  readonly refusals: Refusals;
  readonly workers: WorkerPool;
  readonly budget: MemoryBudget;
  readonly aliases: ReadonlyMap<string, string>;
  load(caller: Caller, request: LoadMemoryRequest): Promise<Loaded>;
}

/** The daemon's own tools and memory, as one principal sees them until `close`. */
export function openBackend(principal: Principal, deps: BackendDeps): Required<Backend> & { close(): void } {
  const { admission, dispatcher, refusals, aliases, load } = deps;
  const caller = newCaller(principal);
  const loading = new Endpoint(MemoryService.method.loadMemory, deps);
  const changes = new Listeners();
  let tools: readonly BackendTool[] | undefined;
  const auditingRefusal = <Result>(action: string, result: Promise<Result>): Promise<Result> =>
    result.catch((error: unknown) => {
      refusals.notice(error, { caller, action });
      throw error;
    });
  const withinBudget = (answer: string): string => {
    const refusal = deps.budget.lease(principal.id).refusal(answer.length, { mayHaveRun: true });
    if (refusal) throw refusal;
    return answer;
  };
  const listTools = async (): Promise<readonly BackendTool[]> => {
    // An MCP client lists tools unasked, so that costs no rate, and one that may call none gets an empty list.
    admission.admit({ caller, needs: "anyone", rate: "free" });
    tools ??= dispatcher
      .toolsFor(caller, LISTED)
      .map(({ id, definition }) => ({ id, definition, alias: aliases.get(id) ?? "" }));
    return tools;
  };
  const loadMemory = async (): Promise<string> => {
    const request = create(LoadMemoryRequestSchema, { format: LoadFormat.MARKDOWN });
    loading.admit(caller);
    return (await loading.run(caller, request, undefined, (caller) => load(caller, request))).text;
  };
  const searching = new Endpoint(ToolService.method.searchTools, deps);
  const searchTools = async (query: ToolQuery, signal: AbortSignal): Promise<string[]> => {
    searching.admit(caller);
    const found = await searching.run(caller, query, undefined, (caller) =>
      deps.toolSearch.search({ ...caller, signal }, dispatcher.toolsFor(caller), query),
    );
    return found.map(({ id }) => id);
  };
  const conversations = new Conversations();
  const stopWatching = dispatcher.watch(caller, LISTED, () => {
    tools = undefined;
    changes.emit();
  });
  return {
    conversations,
    close() {
      stopWatching();
      conversations.close();
    },
    listTools: () => auditingRefusal("ListTools", listTools()),
    searchTools: (query, signal) => auditingRefusal("SearchTools", searchTools(query, signal)),
    runTask: deps.workers.for(principal.id),
    watchTools: (onChange) => changes.add(onChange),
    callTool: (tool, inputJson, { traceparent = "", ...options }) =>
      dispatcher.call({ tool, inputJson }, { ...caller, traceparent }, options).then(withinBudget),
    loadMemory: () => auditingRefusal("LoadMemory", loadMemory()).then(withinBudget),
  };
}
