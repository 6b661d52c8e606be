import { fromJson, fromJsonString, type JsonValue } from "@bufbuild/protobuf";
import type { Knex } from "knex";
import { type MemoryRecord, MemoryRecordSchema } from "#gen/memory";
import { parseJson } from "#sdk/json-parse";
import type { Dialect } from "../dialect.js";
import { firstThatFit, fromColumn, type Sized } from "../rows.js";
import type { Collection, IndexedTerms } from "../text-index.js";
import { chunkTerms, memoryTerms, nodeText } from "./items.js";
import { documentTerms } from "./words.js";

interface Row {
  readonly id: number;
  readonly kind: string;
  readonly occurred_at: number;
  /** The item as its table holds it. Null in a stack that is half deleted. */
  readonly stored: string | null;
}

interface Reader {
  /** Selects the item of a row of `search_documents`, as one text. */
  readonly stored: string;
  terms(rows: readonly (Row & { readonly stored: string })[]): Promise<string[]>;
}

const ROWS_PER_BATCH = 500;

const column = (name: string, table: string, where: string): string =>
  `(select ${name} from ${table} as item where item.stack = search_documents.stack and ${where})`;

const READERS: Readonly<Record<string, Reader>> = {
  memories: {
    stored: `case kind when 'relationship'
      then ${column("fields", "relationship_parts", "item.id = item_id and item.source = search_documents.source")}
      else ${column("record", "memories", "item.id = item_id")} end`,
    terms: (rows) =>
      memoryTerms(
        rows.map(({ kind, stored, occurred_at }) => ({
          record: kind === "relationship" ? contribution(stored) : fromJsonString(MemoryRecordSchema, stored),
          createdAtMs: occurred_at,
        })),
      ),
  },
  nodes: {
    // A label is a JSON string, and so has no line break of its own.
    stored: column("label || '\n' || properties", "graph_nodes", "item.id = item_id"),
    terms: (rows) =>
      documentTerms(
        rows.map(({ stored }) => {
          const end = stored.indexOf("\n");
          return nodeText(fromColumn(stored.slice(0, end)), stored.slice(end + 1));
        }),
      ),
  },
  chunks: {
    stored: column(
      "item.text",
      "document_chunks",
      "item.document_id = substr(item_id, 1, 36) and item.position = cast(substr(item_id, 38) as integer)",
    ),
    terms: (rows) => chunkTerms(rows.map(({ stored }) => fromColumn(stored))),
  },
};

/** For a migration: makes the terms of every stored item again, and leaves its document and vector alone. */
export async function reindex(db: Knex, dialect: Dialect): Promise<void> {
  const collections: Collection[] = await db("search_documents").distinct("stack", "corpus");
  for (const collection of collections) {
    const reader = READERS[collection.corpus];
    if (reader) await dialect.refillTextIndex(db, collection, batches(db, collection, reader));
  }
}

async function* batches(db: Knex, collection: Collection, reader: Reader): AsyncGenerator<IndexedTerms[]> {
  for (let after = ["", ""]; ; ) {
    // Sizes come first, since one item may hold a megabyte.
    const page: (Sized & { item_id: string; source: string })[] = await db("search_documents")
      .select("id", "item_id", "source", db.raw(`coalesce(octet_length(${reader.stored}), 0) as bytes`))
      .where({ ...collection })
      .whereRaw("(item_id, source) > (?, ?)", after)
      .orderBy(["item_id", "source"])
      .limit(ROWS_PER_BATCH);
    const last = page.at(-1);
    if (!last) return;
    after = [last.item_id, last.source];
    while (page.length > 0) {
      const ids = page.splice(0, firstThatFit(page).length).map(({ id }) => id);
      const rows: Row[] = await db("search_documents")
        .select("id", "kind", "occurred_at", db.raw(`${reader.stored} as stored`))
        .whereIn("id", ids)
        .orderBy("id");
      const present = rows.flatMap(({ stored, ...row }) => (stored === null ? [] : [{ ...row, stored }]));
      const terms = await reader.terms(present);
      const termsById = new Map(present.map(({ id }, index) => [id, terms[index]]));
      yield rows.map(({ id }) => ({ id, terms: termsById.get(id) ?? "" }));
    }
  }
}

/** What one source last wrote in a relationship. Each field is stored behind the revision that set it. */
function contribution(json: string): MemoryRecord {
  const stored: Record<string, [revision: number, value: JsonValue]> = parseJson(json);
  const fields = Object.fromEntries(Object.entries(stored).map(([name, [, value]]) => [name, value]));
  return fromJson(MemoryRecordSchema, { ...fields, relationship: fields }, { ignoreUnknownFields: true });
}
