import type { Knex } from "knex";
import { parseExact } from "../../base/json/exact.js";
import { fromColumn } from "../../store/rows.js";
import type { Store } from "../../store/store.js";
import { nodeText } from "../../store/terms/items.js";
import { documentTerms } from "../../store/terms/words.js";
import type { TextIndex } from "../../store/text-index.js";
import type { Corpus } from "../search/corpus.js";
import { itemsById } from "./reading.js";
import { type ElementRow, NODES } from "./tables.js";

export const NODE_CORPUS = "nodes";

export async function indexNodes(
  db: Knex,
  textIndex: TextIndex,
  stack: string,
  rows: readonly ElementRow[],
): Promise<void> {
  const terms = await documentTerms(rows.map((row) => nodeText(fromColumn(row.label), row.properties)));
  const documents = rows.map(({ id, source, created_at }, index) => ({
    itemId: id,
    source,
    kind: "node",
    context: undefined,
    occurredAtMs: Number(created_at),
    shared: false,
    terms: terms[index] ?? "",
  }));
  await textIndex.put(db, { stack, corpus: NODE_CORPUS }, documents);
}

export function nodeCorpus(store: Store): Corpus {
  return {
    name: NODE_CORPUS,
    permission: "graph.read",
    async read(stack, ids, _shows, requester) {
      const nodes = await store.read(
        (db) => itemsById(db, NODES, { stack, hiddenSources: [] }, ids),
        requester,
      );
      return new Map(
        nodes.map(({ id, label, templateId, propertiesJson, source }) => [
          id,
          {
            content: label,
            text: nodeText(label, propertiesJson),
            source,
            metadata: { template_id: templateId ?? null, properties: parseExact(propertiesJson) },
          },
        ]),
      );
    },
  };
}
