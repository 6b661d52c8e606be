import { setImmediate as nextTurn } from "node:timers/promises";
import type { Logger } from "pino";
import type { SearchToolsRequest } from "#gen/tools";
import { messageOf } from "#sdk/errors";
import { matchesPatterns } from "../../base/names.js";
import { fieldChecker, range } from "../../base/schemas/fields.js";
import { within } from "../../base/waiting.js";
import type { Models } from "../../models/models.js";
import { chunks } from "../../store/rows.js";
import { documentTerms, queryTerms } from "../../store/terms/words.js";
import type { Tool } from "../../tools/tool.js";
import { truncate } from "./embedder.js";
import type { QueryVectors, Searcher } from "./query-vectors.js";
import { QUERY_FIELDS } from "./ranker.js";

export type ToolQuery = Pick<SearchToolsRequest, "query" | "limit" | "patterns">;

interface Deps {
  readonly models: Models;
  readonly vectors: QueryVectors;
  readonly log: Logger;
}

interface Terms {
  readonly counts: ReadonlyMap<string, number>;
  readonly length: number;
}

const DEFAULT_LIMIT = 5;
/** Descriptions are short and use other words than a request does, so meaning counts for far more. */
const KEYWORD_WEIGHT = 0.1;
/** BM25's customary constants. */
const [K1, B] = [1.2, 0.75];
const MAX_TEXT_LENGTH = 2000;
const TOOLS_PER_BATCH = 64;
const TOOLS_PER_TURN = 256;
/** A search waits this long for the tools' vectors. Those that come later serve the next search. */
const EMBEDDING_WAIT_MS = 5000;

const check = fieldChecker<ToolQuery>({
  query: { ...QUERY_FIELDS.query, minLength: 1 },
  limit: range(0, 100),
  patterns: { maxItems: 100, items: { maxBytes: 256 } },
});

/** Ranks tools by what they are for. Its terms and vectors are in memory, and go with their tools. */
export class ToolSearch {
  readonly #deps: Deps;
  readonly #terms = new WeakMap<Tool, Terms>();
  readonly #stopping = new AbortController();
  #embedded = { space: "", vectors: new WeakMap<Tool, Float32Array>() };
  #embedding: Promise<void> | undefined;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** `allowed` are those that the searcher may call. No other has a part in any score. */
  async search(searcher: Searcher, allowed: readonly Tool[], request: ToolQuery): Promise<Tool[]> {
    check(request);
    const { query, limit = DEFAULT_LIMIT, patterns } = request;
    const tools: Tool[] = [];
    for (const some of chunks(allowed, TOOLS_PER_TURN)) {
      tools.push(...some.filter(({ id }) => patterns.length === 0 || matchesPatterns(patterns, id)));
      await nextTurn();
    }
    const [byWords, byMeaning] = await Promise.all([
      this.#byWords(tools, query),
      this.#byMeaning(searcher, tools, query),
    ]);
    const best = byWords.reduce((most, score) => Math.max(most, score), 0) || 1;
    const scoreOf = (index: number): number =>
      (byMeaning?.[index] ?? 0) + (KEYWORD_WEIGHT * (byWords[index] ?? 0)) / best;
    return tools
      .map((tool, index) => ({ tool, score: scoreOf(index) }))
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score)
      .slice(0, limit)
      .map(({ tool }) => tool);
  }

  stop(): void {
    this.#stopping.abort();
  }

  async #byWords(tools: readonly Tool[], query: string): Promise<number[]> {
    const unread = tools.filter((tool) => !this.#terms.has(tool));
    for (const some of chunks(unread, TOOLS_PER_TURN)) {
      const texts = await documentTerms(some.map(textOf));
      for (const [index, tool] of some.entries()) this.#terms.set(tool, counted(texts[index] ?? ""));
    }
    const documents = tools.map((tool) => this.#terms.get(tool) as Terms);
    const meanLength = documents.reduce((sum, { length }) => sum + length, 0) / documents.length;
    const scores = documents.map(() => 0);
    for (const term of queryTerms(query)) {
      const having = documents.filter(({ counts }) => counts.has(term)).length;
      const rarity = Math.log(1 + (documents.length - having + 0.5) / (having + 0.5));
      for (const [index, { counts, length }] of documents.entries()) {
        const count = counts.get(term) ?? 0;
        scores[index] =
          (scores[index] ?? 0) +
          (rarity * count * (K1 + 1)) / (count + K1 * (1 - B + (B * length) / meanLength));
      }
      if (documents.length > TOOLS_PER_TURN) await nextTurn();
    }
    return scores;
  }

  /** Undefined unless the query and every tool have a vector, since the scores would not compare. */
  async #byMeaning(searcher: Searcher, tools: readonly Tool[], query: string): Promise<number[] | undefined> {
    const placed = await this.#deps.vectors.tryEmbed(searcher, query);
    if (!placed) return undefined;
    const space = String(placed.space);
    if (this.#embedded.space !== space) this.#embedded = { space, vectors: new WeakMap() };
    const { vectors } = this.#embedded;
    await within(EMBEDDING_WAIT_MS, this.#embed(tools, vectors));
    const wanted = unit(placed.values);
    const similarities: number[] = [];
    for (const tool of tools) {
      const vector = vectors.get(tool);
      if (!vector) return undefined;
      similarities.push(vector.reduce((sum, value, index) => sum + value * (wanted[index] ?? 0), 0));
      if (similarities.length % TOOLS_PER_TURN === 0) await nextTurn();
    }
    return similarities;
  }

  /** One search embeds at a time, so that no tool is sent to the model twice. */
  async #embed(tools: readonly Tool[], vectors: WeakMap<Tool, Float32Array>): Promise<void> {
    const { models, log } = this.#deps;
    if (tools.every((tool) => vectors.has(tool))) return;
    while (this.#embedding) await this.#embedding;
    const fill = async (): Promise<void> => {
      for (const batch of chunks(
        tools.filter((tool) => !vectors.has(tool)),
        TOOLS_PER_BATCH,
      )) {
        const texts = batch.map((tool) => models.embeddingPrefixes.document + textOf(tool));
        const answer = await models.embed(undefined, texts, this.#stopping.signal);
        for (const [index, tool] of batch.entries()) vectors.set(tool, unit(answer.vectors[index] ?? []));
      }
    };
    this.#embedding = fill()
      .catch((error: unknown) => log.warn({ error: messageOf(error) }, "tools_not_embedded"))
      .finally(() => {
        this.#embedding = undefined;
      });
    await this.#embedding;
  }
}

function textOf({ id, definition: { title, description } }: Tool): string {
  return truncate([inWords(id), title, description].filter(Boolean).join(". "), MAX_TEXT_LENGTH);
}

/** "crm.listOpen_deals" is "crm list Open deals". */
function inWords(name: string): string {
  return name.replace(/(?<=\p{Ll})(?=\p{Lu})|[._-]+/gu, " ");
}

function counted(terms: string): Terms {
  const all = terms.split(" ");
  const counts = new Map<string, number>();
  for (const term of all) counts.set(term, (counts.get(term) ?? 0) + 1);
  return { counts, length: all.length };
}

function unit(values: readonly number[]): Float32Array {
  const length = Math.sqrt(values.reduce((sum, value) => sum + value * value, 0)) || 1;
  return Float32Array.from(values, (value) => value / length);
}
