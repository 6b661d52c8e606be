import { create } from "@bufbuild/protobuf";
import { type SearchHit, SearchHitSchema, type SearchRequest } from "#gen/search";
import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { stringifyExact } from "../../base/json/exact.js";
import { type FieldChecker, fieldChecker } from "../../base/schemas/fields.js";
import { missingPermission, type Principal } from "../../policy/access/principal.js";
import type { Stacks } from "../../policy/stacks/stacks.js";
import type { Trust } from "../../policy/trust/trust.js";
import type { Requester } from "../../store/readers.js";
import type { Store } from "../../store/store.js";
import type { PlacedVector } from "../../store/vector-index.js";
import type { Corpus, CorpusItem } from "./corpus.js";
import { occurrenceOf } from "./filter.js";
import type { QueryVectors, Searcher } from "./query-vectors.js";
import { DEFAULT_RESULTS, type Hit, MAX_RESULT_BYTES, QUERY_FIELDS, type Query, Ranker } from "./ranker.js";
import { Taken } from "./taken.js";

interface SearchDeps {
  readonly store: Store;
  readonly stacks: Stacks;
  readonly trust: Trust;
  readonly corpora: readonly Corpus[];
  readonly vectors: QueryVectors;
}

/** Searches the corpora that a caller may read. */
export class Search {
  readonly #deps: SearchDeps;
  readonly #ranker: Ranker;
  readonly #check: FieldChecker<SearchRequest>;

  constructor(deps: SearchDeps) {
    this.#deps = deps;
    this.#ranker = new Ranker(deps.store, deps.trust);
    this.#check = fieldChecker<SearchRequest>({
      ...QUERY_FIELDS,
      mode: { enum: ["", "keyword", "vector", "hybrid"] },
      corpora: { items: { enum: deps.corpora.map(({ name }) => name) } },
    });
  }

  /** Returns the hits, best first, and the mode that found them. */
  async search(searcher: Searcher, request: SearchRequest): Promise<{ hits: SearchHit[]; mode: string }> {
    this.#check(request, { vector: vectorProblem(request) });
    const occurrence = occurrenceOf(request);
    const { limit = DEFAULT_RESULTS } = request;
    const corpora = this.#readable(searcher.principal, request.corpora);
    const stack = this.#deps.stacks.resolve(searcher, request.stackId);
    if (stack === undefined || limit === 0) return { hits: [], mode: request.mode || "keyword" };
    const vector = await this.#vectorFor(searcher, request);
    const byVectorAlone = request.mode === "vector";
    const query = { text: byVectorAlone ? "" : request.query, vector, kinds: [], context: undefined, limit };
    const taken = new Taken();
    const hits = await this.#collect(stack, corpora, taken, {
      ...query,
      ...occurrence,
      requester: searcher,
    });
    await this.#deps.trust.reads.note(searcher, taken);
    return { hits, mode: byVectorAlone ? "vector" : vector ? "hybrid" : "keyword" };
  }

  /** Returns the corpora that are named, or else all that the principal may read. */
  #readable(principal: Principal, names: readonly string[]): Corpus[] {
    const { corpora } = this.#deps;
    if (names.length === 0) return corpora.filter(({ permission }) => principal.permissions.has(permission));
    const named = corpora.filter(({ name }) => names.includes(name));
    const forbidden = named.find(({ permission }) => !principal.permissions.has(permission));
    if (forbidden) throw missingPermission(principal, forbidden.permission);
    return named;
  }

  async #vectorFor(searcher: Searcher, request: SearchRequest): Promise<PlacedVector | undefined> {
    const { query, mode, vector } = request;
    const { vectors } = this.#deps;
    if (vector.length > 0) return vectors.place(vector);
    if (mode === "keyword" || query.trim() === "") return undefined;
    return mode === "vector" ? vectors.embed(searcher, query) : vectors.tryEmbed(searcher, query);
  }

  async #collect(
    stack: string,
    corpora: readonly Corpus[],
    taken: Taken,
    query: Query,
  ): Promise<SearchHit[]> {
    const collections = corpora.map(({ name }) => ({ stack, corpus: name }));
    const found: SearchHit[] = [];
    let bestRelevance: number | undefined;
    let bytes = 0;
    for await (const group of this.#ranker.ranked(collections, query)) {
      const hits = group.filter(({ itemId }) => !taken.covers(itemId));
      const items = await this.#read(stack, corpora, hits, query.requester);
      for (const { corpus, itemId: id, relevance, weight, similarity } of hits) {
        const item = items.get(corpus)?.get(id);
        if (!item || taken.covers(id)) continue;
        taken.add(corpus, id, item);
        const { content, source } = item;
        const metadataJson = stringifyExact(item.metadata);
        bytes += Buffer.byteLength(content) + Buffer.byteLength(metadataJson);
        if (bytes > MAX_RESULT_BYTES) throw answerTooLarge(found.length + 1);
        bestRelevance ??= relevance;
        const score = (relevance / bestRelevance) * weight;
        found.push(create(SearchHitSchema, { corpus, id, content, score, source, metadataJson, similarity }));
        if (found.length === query.limit) return found;
      }
    }
    return found;
  }

  /** Returns the items by corpus, then by id. */
  async #read(
    stack: string,
    corpora: readonly Corpus[],
    hits: readonly Hit[],
    requester: Requester,
  ): Promise<Map<string, Map<string, CorpusItem>>> {
    const hidden = new Set(this.#deps.trust.distrustedSources());
    const items = new Map<string, Map<string, CorpusItem>>();
    for (const corpus of corpora) {
      const ids = hits.filter((hit) => hit.corpus === corpus.name).map(({ itemId }) => itemId);
      if (ids.length > 0)
        items.set(corpus.name, await corpus.read(stack, ids, (it) => !hidden.has(it), requester));
    }
    return items;
  }
}

function vectorProblem({ vector, mode }: SearchRequest): string | undefined {
  if (vector.length === 0) return undefined;
  if (mode === "keyword") return "has no use in a keyword search";
  if (!vector.every(Number.isFinite)) return "must hold finite numbers";
  return vector.every((value) => value === 0) ? "must not be all zeros" : undefined;
}

function answerTooLarge(count: number): TenonError {
  const message = `The first ${count} hits have more than ${MAX_RESULT_BYTES} bytes. Ask for fewer`;
  return brokerError("ANSWER_TOO_LARGE", message);
}
