import { createHash } from "node:crypto";
import type { Knex } from "knex";
import type { FieldSchema } from "../../base/schemas/fields.js";
import { fromColumn, toColumn } from "../../store/rows.js";
import { markDeleting } from "./cleanup.js";
import {
  type DocumentKey,
  type DocumentRow,
  documentRow,
  readDocument,
  rowsOf,
  VISIBLE,
} from "./document-table.js";
import { discarded } from "./errors.js";

// A path refers to a document as a hard link does to a file. Whatever changes paths
// returns the documents that it left "deleting", which its caller purges after the commit.

/** Where a source found a file. */
export interface Location {
  readonly stack: string;
  readonly source: string;
  readonly root: string;
  readonly path: string;
}

interface PathKey {
  readonly stack: string;
  readonly root_key: string;
  readonly path_key: string;
}

export interface PathRow extends PathKey {
  readonly document_id: string;
  readonly source: string;
  readonly root: string;
  readonly path: string;
}

function digestOf(...texts: string[]): string {
  return createHash("sha256").update(JSON.stringify(texts)).digest("hex").slice(0, 32);
}

function keyOf({ stack, source, root, path }: Location): PathKey {
  return { stack, root_key: digestOf(source, root), path_key: digestOf(path) };
}

function rowsAt(db: Knex, { stack, root_key, path_key }: PathKey): Knex.QueryBuilder {
  return db("document_paths").where({ stack, root_key, path_key });
}

/** Says whether the path is new to the document. */
export async function insertPath(db: Knex, location: Location, documentId: string): Promise<boolean> {
  const key = { ...keyOf(location), document_id: documentId };
  if (await db("document_paths").where(key).first("document_id")) return false;
  const { source, root, path } = location;
  await db("document_paths").insert({ ...key, source, root: toColumn(root), path: toColumn(path) });
  return true;
}

/** Keeps the document until it is deleted by its id, whatever becomes of its paths. */
export async function keepWithoutPaths(db: Knex, key: DocumentKey): Promise<void> {
  await documentRow(db, key).where({ held_by_paths: true }).update({ held_by_paths: false });
}

/** Makes the document the path's only one: now if it is ready, and otherwise in `finishReplacing`. */
export async function replaceAt(db: Knex, location: Location, document: DocumentRow): Promise<DocumentKey[]> {
  const key = keyOf(location);
  const others = rowsAt(db, key).whereNot({ document_id: document.id });
  if (document.state === "ready") return unlink(db, await others);
  await rowsAt(db, key).where({ document_id: document.id }).update({ replaces: true });
  // The last upload wins, even over an earlier one that would take longer to index.
  return unlink(db, await others.where({ replaces: true }));
}

/** Runs in the transaction that makes the document ready, so that a search finds one version and never two. */
export async function finishReplacing(db: Knex, document: DocumentKey): Promise<DocumentKey[]> {
  const waiting = (): Knex.QueryBuilder => rowsOf(db, "document_paths", document).where({ replaces: true });
  const rows: PathRow[] = await waiting();
  await waiting().update({ replaces: false });
  const deleted: DocumentKey[] = [];
  for (const row of rows) {
    deleted.push(...(await unlink(db, await rowsAt(db, row).whereNot({ document_id: document.id }))));
  }
  return deleted;
}

export async function removePath(db: Knex, location: Location, documentId: string): Promise<DocumentKey[]> {
  return unlink(db, await rowsAt(db, keyOf(location)).where({ document_id: documentId }));
}

async function unlink(db: Knex, rows: readonly PathRow[]): Promise<DocumentKey[]> {
  const deleted: DocumentKey[] = [];
  for (const row of rows) {
    const key = { stack: row.stack, id: row.document_id };
    await rowsAt(db, row).where({ document_id: key.id }).delete();
    const document = await readDocument(db, key);
    if (!document?.held_by_paths || !VISIBLE.includes(document.state)) continue;
    if (await rowsOf(db, "document_paths", key).first("path")) {
      if (row.path === document.name) await renameAfterPath(db, document);
      continue;
    }
    // Someone may be waiting for an import, and is told why it ended.
    const why = document.state === "importing" ? discarded(fromColumn(document.name)) : undefined;
    await markDeleting(db, key, VISIBLE, why);
    deleted.push(key);
  }
  return deleted;
}

/** Only the paths of its own source count, since a hit shows the name as that source's word. */
async function renameAfterPath(db: Knex, document: DocumentRow): Promise<void> {
  const own = (): Knex.QueryBuilder =>
    rowsOf(db, "document_paths", document).where("source", document.source);
  if (await own().where({ path: document.name }).first("path")) return;
  const next: Pick<PathRow, "path"> | undefined = await own().orderBy(["root_key", "path_key"]).first("path");
  if (next) await documentRow(db, document).update({ name: next.path });
}

export type DocumentAtPath = DocumentRow & Pick<PathRow, "path" | "path_key">;

/** The visible documents under a root, from after the place that a page's token names. */
export function readRoot(
  db: Knex,
  { stack, source, root }: Omit<Location, "path">,
  { hiddenSources, after, limit }: { hiddenSources: readonly string[]; after: string; limit: number },
): Promise<DocumentAtPath[]> {
  const query = db("document_paths as paths")
    .join("documents", { "documents.stack": "paths.stack", "documents.id": "paths.document_id" })
    .where({ "paths.stack": stack, root_key: digestOf(source, root) })
    .whereIn("state", VISIBLE)
    .whereNotIn("documents.source", hiddenSources);
  if (after) query.whereRaw("(path_key, document_id) > (?, ?)", after.split(":"));
  return query.select("documents.*", "path", "path_key").orderBy(["path_key", "document_id"]).limit(limit);
}

export const PATH_PAGE_TOKEN: FieldSchema = {
  pattern: "^([0-9a-f]{32}:[0-9a-f-]{36})?$",
  message: "is not one that a listing gave",
};

export function pageTokenAfter({ path_key, id }: DocumentAtPath): string {
  return `${path_key}:${id}`;
}

/** The id of a visible document that has this name and is not `document`, nor one that it is to replace. */
export async function findSameName(
  db: Knex,
  { stack, id, name }: DocumentKey & Pick<DocumentRow, "name">,
  { hiddenSources, replaced }: { hiddenSources: readonly string[]; replaced: Location | undefined },
): Promise<string | undefined> {
  const query = db("documents")
    // The index holds only the start of a name, and SQLite would not use it beside `name = ?`.
    .whereRaw("substr(name, 1, 200) = substr(?, 1, 200)", [name])
    .whereRaw("substr(name, 201) = substr(?, 201)", [name])
    .where({ stack })
    .whereNot({ id })
    .whereIn("state", VISIBLE)
    .whereNotIn("source", hiddenSources);
  if (replaced) query.whereNotIn("id", rowsAt(db, keyOf(replaced)).select("document_id"));
  return (await query.first("id"))?.id;
}
