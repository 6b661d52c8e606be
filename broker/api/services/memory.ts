import { type LoadMemoryRequest, MemoryService } from "#gen/memory";
import type { Loaded } from "../../knowledge/memory/load/working-memory.js";
import type { Memories } from "../../knowledge/memory/memories.js";
import type { Caller } from "../../policy/access/caller.js";
import { type Implementation, implement } from "../service.js";

export type Load = (caller: Caller, request: LoadMemoryRequest) => Promise<Loaded>;

export function memoryService(memories: Memories, load: Load): Implementation {
  return implement(MemoryService, {
    async writeMemories(request, { caller }) {
      const written = await memories.write(caller, request);
      caller.parent?.wrote?.(written.ids);
      return written;
    },
    searchMemories: async (request, { caller, signal }) => ({
      results: await memories.search({ ...caller, signal }, request),
    }),
    getMemory: async (request, { caller }) => ({ memory: await memories.get(caller, request) }),
    listMemories: (request, { caller, signal }) => memories.list({ ...caller, signal }, request),
    setGoalStatus: async (request, { caller }) => ({ goal: await memories.setGoalStatus(caller, request) }),
    forgetMemories: async (request, { caller }) => ({ count: await memories.forget(caller, request) }),
    settleDispute: async (request, { caller }) => ({ memory: await memories.settle(caller, request) }),
    confirmMemories: async (request, { caller }) => ({ count: await memories.confirm(caller, request) }),
    getLineage: (request, { caller, signal }) => memories.lineage({ ...caller, signal }, request),
    loadMemory: (request, { caller }) => load(caller, request),
    async getRelationships(request, { caller }) {
      const page = await memories.relationships(caller, request);
      return { relationships: page.memories, nextPageToken: page.nextPageToken };
    },
    async getGoals(request, { caller }) {
      const page = await memories.goals(caller, request);
      return { goals: page.memories, nextPageToken: page.nextPageToken };
    },
  });
}
