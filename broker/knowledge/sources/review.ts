import { create } from "@bufbuild/protobuf";
import type { Knex } from "knex";
import {
  type GetTrustImpactRequest,
  type ListTrustSuggestionsRequest,
  type SourceScores,
  SourceScoresSchema,
  type TrustImpact,
  type TrustSuggestion,
} from "#gen/trust";
import { type PageRequest, sizeOfPage, takePage } from "../../base/paging.js";
import { fieldChecker, range } from "../../base/schemas/fields.js";
import { OPERATOR } from "../../policy/access/principal.js";
import type { Stacks } from "../../policy/stacks/stacks.js";
import type { Trust } from "../../policy/trust/trust.js";
import type { Store } from "../../store/store.js";
import { SOURCE } from "../memory/checks.js";
import type { Searcher } from "../search/query-vectors.js";
import { impactOf } from "./impact.js";
import { suggestTrust } from "./suggestions.js";

const DEFAULT_EXAMPLES = 10;
const WRITTEN_TABLES = ["memories", "relationship_parts", "documents", "graph_nodes", "graph_edges"];

const checkImpact = fieldChecker<GetTrustImpactRequest>({ source: SOURCE, limit: range(0, 100) });
const checkSuggestions = fieldChecker<ListTrustSuggestionsRequest>({
  sources: { maxItems: 1000, items: SOURCE },
});

/** Helps the operator decide how far to trust a source. It changes nothing. */
export class SourceReview {
  readonly #store: Store;
  readonly #stacks: Stacks;
  readonly #trust: Trust;

  constructor(store: Store, stacks: Stacks, trust: Trust) {
    this.#store = store;
    this.#stacks = stacks;
    this.#trust = trust;
  }

  /** `present` are the principals that are installed, or have a token or a trigger. */
  async sources(
    caller: Searcher,
    present: readonly string[],
    { pageSize, pageToken }: PageRequest,
  ): Promise<{ sources: SourceScores[]; nextPageToken: string }> {
    const writers = await this.#store.read(writersIn, caller);
    const distrusted = new Set(this.#trust.distrustedSources());
    const all = [...new Set([...present, ...writers, ...this.#trust.sourceScores().keys()])]
      .filter((source) => source !== OPERATOR.id && source > pageToken)
      .sort()
      .map((source) =>
        create(SourceScoresSchema, {
          source,
          scores: this.#trust.scoresOf(source),
          distrusted: distrusted.has(source),
        }),
      );
    const { page, continueAfter } = takePage(all, sizeOfPage(pageSize), (it) =>
      Buffer.byteLength(JSON.stringify(it)),
    );
    return { sources: page, nextPageToken: continueAfter?.source ?? "" };
  }

  async impact(
    caller: Searcher,
    request: GetTrustImpactRequest,
  ): Promise<{ stacks: TrustImpact[]; distrusted: boolean }> {
    const { source, stackId, limit = DEFAULT_EXAMPLES } = request;
    checkImpact(request, { source: source === OPERATOR.id && "is the operator, whose trust is always 1" });
    const named = stackId && this.#stacks.resolve(caller, stackId);
    const trust = this.#trust.snapshot();
    const question = { source, stacks: named ? [named] : [...this.#stacks.ids], trust, maxExamples: limit };
    const stacks = await this.#store.read((db) => impactOf(db, question), caller);
    return { stacks, distrusted: trust.distrusted.includes(source) };
  }

  suggestions(caller: Searcher, request: ListTrustSuggestionsRequest): Promise<TrustSuggestion[]> {
    checkSuggestions(request);
    return this.#store.read((db) => suggestTrust(db, this.#trust, request.sources), caller);
  }
}

async function writersIn(db: Knex): Promise<string[]> {
  const writers: string[][] = [];
  for (const table of WRITTEN_TABLES) writers.push(await db(table).distinct("source").pluck("source"));
  return writers.flat();
}
