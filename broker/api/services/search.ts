import { SearchService } from "#gen/search";
import type { Search } from "../../knowledge/search/search.js";
import { type Implementation, implement } from "../service.js";

export function searchService(search: Search): Implementation {
  return implement(SearchService, {
    // Each corpus has a permission of its own, which the search checks.
    search: {
      needs: ["memory.read", "graph.read"],
      run: (request, context) => search.search(context, request),
    },
  });
}
