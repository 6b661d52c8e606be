import { parseExact } from "../../base/json/exact.js";
import type { Store } from "../../store/store.js";
import type { Corpus } from "../search/corpus.js";
import { NODE_CORPUS, nodeText } from "./node-index.js";
import { itemsById } from "./reading.js";
import { NODES } from "./tables.js";

export function nodeCorpus(store: Store): Corpus {
  return {
    name: NODE_CORPUS,
    permission: "graph.read",
    async read(stack, ids) {
      const nodes = await store.read((db) => itemsById(db, NODES, { stack, hiddenSources: [] }, ids));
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
