import type { Knex } from "knex";
import type { TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { brokerError } from "../../base/errors.js";
import { payerOf, type Row } from "./row.js";

/** Counts each payer's unfinished operations. Children are not counted, so a run that began can finish. */
export class Backlog {
  readonly #limits: Limits;
  readonly #loads = new Map<string, Load>();
  readonly #counted = new Map<string, { payer: string; bytes: number }>();

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** Counts the operation, or throws if there is no room for it. */
  reserve(row: Row): void {
    if (row.parent_id !== null) return;
    const refusal = refusalOf(row, this.#loads.get(payerOf(row)) ?? { count: 0, bytes: 0 }, this.#limits);
    if (refusal) throw refusal;
    this.add(row);
  }

  add(row: Row): void {
    if (row.parent_id !== null) return;
    this.#counted.set(row.id, { payer: payerOf(row), bytes: row.input_bytes });
    this.#change(payerOf(row), 1, row.input_bytes);
  }

  remove({ id }: { readonly id: string }): void {
    const counted = this.#counted.get(id);
    if (counted) this.#change(counted.payer, -1, -counted.bytes);
    this.#counted.delete(id);
  }

  #change(payer: string, count: number, bytes: number): void {
    const load = this.#loads.get(payer) ?? { count: 0, bytes: 0 };
    if (load.count + count === 0) this.#loads.delete(payer);
    else this.#loads.set(payer, { count: load.count + count, bytes: load.bytes + bytes });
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
    const load = loads.get(payerOf(row)) ?? (await readLoad(db, payerOf(row)));
    const refusal = refusalOf(row, load, limits);
    if (refusal) refusals.set(row, refusal);
    loads.set(payerOf(row), refusal ? load : { count: load.count + 1, bytes: load.bytes + row.input_bytes });
  }
  return refusals;
}

async function readLoad(db: Knex, payer: string): Promise<Load> {
  const load = await db("operations")
    .where({ parent_id: null, ended_at: null })
    .whereRaw("coalesce(charged_to, owner) = ?", [payer])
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

function full(row: Row, limit: string): TenonError {
  return brokerError("QUEUE_FULL", `The queue is full: ${payerOf(row)} may have ${limit}`);
}
