import { Code, fromFailure, TenonError } from "#sdk/errors";
import { hasEnded } from "../../jobs/operations/operations.js";
import { OPERATOR } from "../../policy/access/principal.js";
import { discard, purge } from "./discard.js";
import type { DocumentRow } from "./document-table.js";
import type { ImportParts } from "./imports.js";

/** Another broker may be receiving a file, so only one that has been still for this long is given up. */
const STALLED_MS = 10 * 60_000;
const FAILURE_KEPT_MS = 24 * 3_600_000;

/** Clears away what a broker that was killed left behind, now and from time to time. Gives what stops it. */
export function keepSweeping(parts: ImportParts): () => void {
  const run = (): void =>
    void sweep(parts).catch((error: unknown) => parts.log.warn({ err: error }, "document_sweep_failed"));
  run();
  const timer = setInterval(run, STALLED_MS).unref();
  return () => clearInterval(timer);
}

async function sweep({ store, operations }: ImportParts): Promise<void> {
  const now = Date.now();
  const rows: DocumentRow[] = await store.read((db) =>
    db("documents").whereIn("state", ["uploading", "importing", "deleting", "failed"]),
  );
  for (const row of rows) {
    const { stack, id, state } = row;
    const idleMs = now - Number(row.updated_at);
    if (state === "deleting") await purge(store, row);
    else if (state === "failed") {
      if (idleMs > FAILURE_KEPT_MS) await store.write((db) => db("documents").where({ stack, id }).delete());
    } else if (row.operation_id === null) {
      if (idleMs > STALLED_MS) await discard(store, row, [state]);
    } else {
      const operation = await operations.get({ principal: OPERATOR }, row.operation_id).catch(unlessNotFound);
      if (operation && !hasEnded(operation)) continue;
      await discard(store, row, [state], operation?.failure && fromFailure(operation.failure));
    }
  }
}

function unlessNotFound(error: unknown): undefined {
  if (!(error instanceof TenonError && error.code === Code.NotFound)) throw error;
}
