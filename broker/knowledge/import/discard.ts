import { toJsonString } from "@bufbuild/protobuf";
import type { Knex } from "knex";
import { FailureSchema } from "#gen/tools";
import { type TenonError, toFailure } from "#sdk/errors";
import type { Store } from "../../store/store.js";
import { deleteSomeChunks } from "./chunks.js";
import { type DocumentKey, documentRow, rowsOf, type State, updateWhile } from "./document-table.js";
import { PARTS_PER_STEP } from "./source-file.js";

/**
 * If the document is in one of those states, it is gone for every request at once. Its rows then go in
 * steps, between other writes.
 */
export async function discard(
  store: Store,
  key: DocumentKey,
  states: readonly State[],
  why?: TenonError,
): Promise<void> {
  const failure = why ? toJsonString(FailureSchema, toFailure(why)) : null;
  await store.write((db) =>
    documentRow(db, key).whereIn("state", states).update({ state: "deleting", digest: null, failure }),
  );
  await purge(store, key);
}

/** Empties a document that is "deleting", and does nothing to any other. */
export async function purge(store: Store, key: DocumentKey): Promise<void> {
  const step = async (db: Knex): Promise<boolean> => {
    if (!(await updateWhile(db, key, "deleting"))) return false;
    if ((await deleteSomeChunks(db, store.textIndex, key)) || (await deleteSomeParts(db, key))) return true;
    await documentRow(db, key).whereNull("failure").delete();
    await updateWhile(db, key, "deleting", { state: "failed", chunk_count: 0, size_bytes: 0 });
    return false;
  };
  while (await store.write(step));
}

async function deleteSomeParts(db: Knex, key: DocumentKey): Promise<boolean> {
  const parts = rowsOf(db, "document_parts", key);
  const some = parts.clone().select("position").limit(PARTS_PER_STEP);
  return (await parts.whereIn("position", some).delete()) > 0;
}
