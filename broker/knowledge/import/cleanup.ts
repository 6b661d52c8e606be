import { toJsonString } from "@bufbuild/protobuf";
import type { Knex } from "knex";
import type { Logger } from "pino";
import { FailureSchema } from "#gen/tools";
import { Code, fromFailure, TenonError, toFailure } from "#sdk/errors";
import { hasEnded, type Operations } from "../../jobs/operations/operations.js";
import { newCaller } from "../../policy/access/caller.js";
import { OPERATOR } from "../../policy/access/principal.js";
import { inStack } from "../../store/scopes.js";
import type { Store } from "../../store/store.js";
import { deleteSomeChunks } from "./chunks.js";
import {
  type DocumentKey,
  type DocumentRow,
  documentRow,
  rowsOf,
  type State,
  updateWhile,
} from "./document-table.js";
import { BLOCKS_PER_STEP } from "./upload.js";

interface SweepDeps {
  readonly store: Store;
  readonly operations: Operations;
  readonly log: Logger;
}

/**
 * Another broker may be receiving the file, so an upload is abandoned only after it has been idle this long.
 */
const STALLED_MS = 10 * 60_000;
const FAILURE_KEPT_MS = 24 * 3_600_000;

/**
 * Deletes the document if it is in one of `states`. Requests stop seeing it at once, and its rows are then
 * deleted in short transactions.
 */
export async function discard(
  store: Store,
  key: DocumentKey,
  states: readonly State[],
  why?: TenonError,
): Promise<void> {
  await store.write((db) => markDeleting(db, key, states, why), inStack(key.stack));
  await purge(store, key);
}

/** The first half of `discard`, for a transaction that does more. */
export async function markDeleting(
  db: Knex,
  key: DocumentKey,
  states: readonly State[],
  why?: TenonError,
): Promise<void> {
  const failure = why ? toJsonString(FailureSchema, toFailure(why)) : null;
  await documentRow(db, key).whereIn("state", states).update({ state: "deleting", digest: null, failure });
}

/** Empties a document that is "deleting", and does nothing to any other. */
export async function purge(store: Store, key: DocumentKey): Promise<void> {
  const step = async (db: Knex): Promise<boolean> => {
    if (!(await updateWhile(db, key, "deleting"))) return false;
    if ((await deleteSomeChunks(db, store.textIndex, key)) || (await deleteSomeBlocks(db, key))) return true;
    await documentRow(db, key).whereNull("failure").delete();
    await updateWhile(db, key, "deleting", { state: "failed", chunk_count: 0, size_bytes: 0 });
    return false;
  };
  while (await store.write(step, inStack(key.stack)));
}

async function deleteSomeBlocks(db: Knex, key: DocumentKey): Promise<boolean> {
  const blocks = rowsOf(db, "document_parts", key);
  const some = blocks.clone().select("position").limit(BLOCKS_PER_STEP);
  return (await blocks.whereIn("position", some).delete()) > 0;
}

/** Deletes what a killed broker left behind, now and at intervals. Returns the function that stops it. */
export function keepSweeping(deps: SweepDeps): () => void {
  const run = (): void =>
    void sweep(deps).catch((error: unknown) => deps.log.warn({ err: error }, "document_sweep_failed"));
  run();
  const timer = setInterval(run, STALLED_MS).unref();
  return () => clearInterval(timer);
}

async function sweep({ store, operations }: SweepDeps): Promise<void> {
  const now = Date.now();
  const rows: DocumentRow[] = await store.read((db) =>
    db("documents").whereIn("state", ["uploading", "importing", "deleting", "failed"]),
  );
  for (const row of rows) {
    const { stack, id, state } = row;
    const idleMs = now - Number(row.updated_at);
    if (state === "deleting") await purge(store, row);
    else if (state === "failed") {
      if (idleMs > FAILURE_KEPT_MS)
        await store.write((db) => db("documents").where({ stack, id }).delete(), inStack(stack));
    } else if (row.operation_id === null) {
      if (idleMs > STALLED_MS) await discard(store, row, [state]);
    } else {
      const operation = await operations.get(newCaller(OPERATOR), row.operation_id).catch(unlessNotFound);
      if (operation && !hasEnded(operation)) continue;
      await discard(store, row, [state], operation?.failure && fromFailure(operation.failure));
    }
  }
}

function unlessNotFound(error: unknown): undefined {
  if (!(error instanceof TenonError && error.code === Code.NotFound)) throw error;
}
