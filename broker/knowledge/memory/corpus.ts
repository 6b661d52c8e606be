import type { Store } from "../../store/store.js";
import type { Corpus, CorpusItem } from "../search/corpus.js";
import { memoriesById } from "./memory-table.js";
import { mainText, searchableText } from "./records.js";
import { relationshipsAsToldBy } from "./relationship-table.js";

export function memoryCorpus(store: Store): Corpus {
  return {
    name: "memories",
    permission: "memory.read",
    async read(stack, ids, shows) {
      const memories = await store.read(async (db) => [
        ...(await memoriesById(db, { stack, hiddenSources: [] }, ids)),
        ...(await relationshipsAsToldBy(db, stack, ids, shows)),
      ]);
      const items = new Map<string, CorpusItem>();
      for (const { id, source, record } of memories) {
        if (!record || !shows(source)) continue;
        const metadata = { kind: record.kind.case };
        items.set(id, { content: mainText(record), text: searchableText(record), source, metadata });
      }
      return items;
    },
  };
}
