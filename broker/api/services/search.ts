import { SearchService } from "#gen/search";
import type { Search } from "../../knowledge/search/search.js";
import { type Implementation, implement } from "../service.js";

export function searchService(search: Search): Implementation {
  return implement(SearchService, {
    search: (request, { caller, signal }) => search.search({ ...caller, signal }, request),
  });
}
