import type { Knex } from "knex";
import { type DocumentFilter, selectHits } from "./document-filter.js";
import { chunks } from "./rows.js";
import { type Collection, type FoundDocument, hitColumns } from "./text-index.js";

/** Where a neighbour lies in its thread: -1 is the document before, and 1 the one after. */
const OFFSETS = [-2, -1, 1, 2] as const;
export type Offset = (typeof OFFSETS)[number];

export interface Link {
  /** The id of the document whose neighbour this is. */
  readonly from: number;
  readonly offset: Offset;
  readonly neighbour: FoundDocument;
}

interface LinkedIds {
  readonly from: number;
  readonly offset: Offset;
  readonly to: number;
}

const DOCUMENTS = "search_documents";

export async function hasThreads(db: Knex, collection: Collection): Promise<boolean> {
  const threaded = db(DOCUMENTS)
    .where({ ...collection })
    .whereNotNull("thread");
  // The order leads to the index of threads, which is empty where there are none.
  return (await threaded.orderBy("thread").first("id")) !== undefined;
}

/**
 * Finds what lies beside each document in its thread, as if all that the filter leaves out had never been
 * written. A source's own nearest documents are neighbours too, so that no other source can push them apart.
 */
export async function neighboursOf(
  db: Knex,
  documents: readonly FoundDocument[],
  filter: DocumentFilter,
): Promise<Link[]> {
  const known = new Map(documents.map((document) => [document.documentId, document]));
  const linksWithin = async (shared: readonly string[], ids: readonly number[]): Promise<Link[]> => {
    const linked: LinkedIds[] = [];
    for (const some of chunks(ids)) linked.push(...(await linkedIds(db, some, shared, filter)));
    for (const some of chunks([...new Set(linked.map(({ to }) => to))].filter((id) => !known.has(id)))) {
      const rows = selectHits(db, filter).select(hitColumns()).from(DOCUMENTS).whereIn("id", some);
      for (const row of await rows) known.set(row.documentId, row);
    }
    return linked.flatMap(({ from, offset, to }) => {
      const neighbour = known.get(to);
      return neighbour ? [{ from, offset, neighbour }] : [];
    });
  };
  const inThread = ["stack", "corpus", "thread"];
  const links = await linksWithin(inThread, [...known.keys()]);
  const mixed = links.filter(({ from, neighbour }) => neighbour.source !== known.get(from)?.source);
  return [
    ...links,
    ...(await linksWithin([...inThread, "source"], [...new Set(mixed.map(({ from }) => from))])),
  ];
}

/** A neighbour has the same values in the `shared` columns. */
async function linkedIds(
  db: Knex,
  ids: readonly number[],
  shared: readonly string[],
  filter: DocumentFilter,
): Promise<LinkedIds[]> {
  const idAt = (offset: Offset): Knex.QueryBuilder =>
    selectHits(db, filter)
      .clearSelect()
      .select("id")
      .from(DOCUMENTS)
      .where(Object.fromEntries(shared.map((column) => [column, db.ref(`origin.${column}`)])))
      .where("thread_order", offset < 0 ? "<" : ">", db.ref("origin.thread_order"))
      .orderBy("thread_order", offset < 0 ? "desc" : "asc")
      .limit(1)
      .offset(Math.abs(offset) - 1)
      .as(`at ${offset}`);
  const rows: ({ id: number } & Record<`at ${Offset}`, number | null>)[] = await db(`${DOCUMENTS} as origin`)
    .select("id", ...OFFSETS.map(idAt))
    .whereIn("id", ids);
  return rows.flatMap((row) =>
    OFFSETS.flatMap((offset) => {
      const to = row[`at ${offset}`];
      return to === null ? [] : [{ from: row.id, offset, to }];
    }),
  );
}
