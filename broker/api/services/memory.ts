import { type LoadMemoryRequest, MemoryService } from "#gen/memory";
import type { Loaded } from "../../knowledge/memory/load/working-memory.js";
import type { Memories } from "../../knowledge/memory/memories.js";
import type { LoadOrigin } from "../../plugins/load-parts.js";
import { type Implementation, implement } from "../service.js";

export type Load = (origin: LoadOrigin, request: LoadMemoryRequest) => Promise<Loaded>;

export function memoryService(memories: Memories, load: Load): Implementation {
  return implement(MemoryService, {
    writeMemories: {
      needs: "memory.write",
      run: async (request, context) => ({ ids: await memories.write(context, request) }),
    },
    searchMemories: {
      needs: "memory.read",
      run: async (request, context) => ({ results: await memories.search(context, request) }),
    },
    getMemory: {
      needs: "memory.read",
      run: async (request, context) => ({ memory: await memories.get(context, request) }),
    },
    listMemories: { needs: "memory.read", run: (request, context) => memories.list(context, request) },
    setGoalStatus: {
      needs: "memory.write",
      run: async (request, context) => ({ goal: await memories.setGoalStatus(context, request) }),
    },
    forgetMemories: {
      needs: "memory.write",
      run: async (request, context) => ({ count: await memories.forget(context, request) }),
    },
    loadMemory: { needs: "memory.read", run: (request, context) => load(context, request) },
    getRelationships: {
      needs: "memory.read",
      async run(request, context) {
        const page = await memories.relationships(context, request);
        return { relationships: page.memories, nextPageToken: page.nextPageToken };
      },
    },
    getGoals: {
      needs: "memory.read",
      async run(request, context) {
        const page = await memories.goals(context, request);
        return { goals: page.memories, nextPageToken: page.nextPageToken };
      },
    },
  });
}
