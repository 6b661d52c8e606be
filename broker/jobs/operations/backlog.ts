import type { Knex } from "knex";
import type { TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { brokerError } from "../../base/errors.js";
import type { Row } from "./row.js";

/** Counts each owner's unfinished operations. Children are not counted, so a run that began can finish. */
export class Backlog {
  readonly #limits: Limits;
  readonly #owners = new Map<string, { bytes: number; sizes: Map<string, number> }>();

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** Counts the operation, or throws if there is no room for it. */
  reserve(row: Row): void {
    const load = this.#owners.get(row.owner);
    if (row.parent_id !== null) return;
    const refusal = refusalOf(row, { count: load?.sizes.size ?? 0, bytes: load?.bytes ?? 0 }, this.#limits);
    if (refusal) throw refusal;
    this.add(row);
  }

  add({ id, owner, parent_id, input_bytes }: Row): void {
    if (parent_id !== null) return;
    const load = this.#owners.get(owner) ?? { bytes: 0, sizes: new Map<string, number>() };
    this.#owners.set(owner, load);
    load.sizes.set(id, input_bytes);
    load.bytes += input_bytes;
  }

  remove({ id, owner }: { readonly id: string; readonly owner: string }): void {
    const load = this.#owners.get(owner);
    if (!load) return;
    load.bytes -= load.sizes.get(id) ?? 0;
    load.sizes.delete(id);
    if (load.sizes.size === 0) this.#owners.delete(owner);
  }
}

interface Load {
  readonly count: number;
  readonly bytes: number;
}

/** `Backlog` for a table that other brokers write too. It counts inside the write that adds the rows. */
export async function refusalsByTable(db: Knex, rows: Row[], limits: Limits): Promise<Map<Row, TenonError>> {
  const loads = new Map<string, Load>();
  const refusals = new Map<Row, TenonError>();
  for (const row of rows.filter(({ parent_id }) => parent_id === null)) {
    const load = loads.get(row.owner) ?? (await readLoad(db, row.owner));
    const refusal = refusalOf(row, load, limits);
    if (refusal) refusals.set(row, refusal);
    loads.set(row.owner, refusal ? load : { count: load.count + 1, bytes: load.bytes + row.input_bytes });
  }
  return refusals;
}

async function readLoad(db: Knex, owner: string): Promise<Load> {
  const load = await db("operations")
    .where({ parent_id: null, ended_at: null, owner })
    .count({ count: "*" })
    .sum({ bytes: "input_bytes" })
    .first<Load>();
  return { count: Number(load.count), bytes: Number(load.bytes) };
}

function refusalOf(row: Row, { count, bytes }: Load, limits: Limits): TenonError | undefined {
  const { maxQueuedOperations, maxQueuedBytes } = limits;
  if (count >= maxQueuedOperations) {
    return full(row, `${maxQueuedOperations} unfinished operations (limits.max_queued_operations)`);
  }
  if (bytes + row.input_bytes <= maxQueuedBytes) return undefined;
  return full(row, `${maxQueuedBytes} bytes of input in unfinished operations (limits.max_queued_bytes)`);
}

function full({ owner }: Row, limit: string): TenonError {
  return brokerError("QUEUE_FULL", `The queue is full: ${owner} may have ${limit}`);
}
