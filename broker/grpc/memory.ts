import { MemoryService } from "#gen/memory";
import type { Memories } from "../memory/memories.js";
import { type Implementation, implement } from "./service.js";

export function memoryService(memories: Memories): Implementation {
  return implement(MemoryService, {
    writeMemories: {
      needs: "memory.write",
      run: async (request, context) => ({ ids: await memories.write(context, request) }),
    },
    searchMemories: {
      needs: "memory.read",
      run: async (request, context) => ({ results: await memories.search(context, request) }),
    },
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
