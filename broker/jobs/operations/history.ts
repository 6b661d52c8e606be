import type { Knex } from "knex";
import type { Logger } from "pino";
import type { Limits } from "../../base/config/limits.js";
import { chunks } from "../../store/rows.js";
import type { Store } from "../../store/store.js";

/** Long enough for an operation's waiters to have read its output. */
const GRACE_MS = 1000;
/** Each may take thousands of children with it. */
const DELETED_PER_WRITE = 50;
const BYTES_DELETED_PER_WRITE = 16 * 1024 * 1024;
/** The whole history is measured again once this share of its limit has been added. */
const MEASURE_AFTER = 0.05;
/** What a row takes besides its large columns, with its indexes. */
const ROW_BYTES = 512;

interface Ended {
  readonly id: string;
  readonly ended_at: number | string;
}

/** Keeps the operations that ended last, with their children, and deletes the rest. */
export class History {
  readonly #store: Store;
  readonly #limits: Limits;
  readonly #log: Logger;
  /** What has ended since the last trim. */
  readonly #endedIds: string[] = [];
  #bytesSinceMeasured = Infinity;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(store: Store, limits: Limits, log: Logger) {
    this.#store = store;
    this.#limits = limits;
    this.#log = log;
  }

  /** Takes note of an operation without a parent that has ended. */
  add(id: string): void {
    this.#endedIds.push(id);
    this.#trimSoon();
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #trimSoon(): void {
    if (this.#stopped) return;
    this.#timer ??= setTimeout(async () => {
      const isDone = await this.#trim().catch((err: unknown) => {
        if (!this.#stopped) this.#log.warn({ err }, "operation_history_not_trimmed");
        return true;
      });
      this.#timer = undefined;
      if (!isDone || this.#endedIds.length > 0) this.#trimSoon();
    }, GRACE_MS);
  }

  /** Says whether it is done, or has spared some that ended too recently. */
  async #trim(): Promise<boolean> {
    for (const ids of chunks(this.#endedIds.splice(0))) {
      for (const bytes of (await this.#store.read((db) => sizesOf(db, ids))).values()) {
        this.#bytesSinceMeasured += bytes;
      }
    }
    const isWithinCount = await this.#trimToCount();
    if (this.#bytesSinceMeasured < this.#limits.maxOperationHistoryBytes * MEASURE_AFTER)
      return isWithinCount;
    if (!(await this.#trimToBytes())) return false;
    this.#bytesSinceMeasured = 0;
    return isWithinCount;
  }

  async #trimToCount(): Promise<boolean> {
    while (!this.#stopped) {
      const excess: Ended[] = await this.#store.read((db) =>
        newestFirst(db).offset(this.#limits.maxOperationHistory).limit(DELETED_PER_WRITE),
      );
      const ids = excess.filter(isPastGrace).map(({ id }) => id);
      if (ids.length === 0) return excess.length === 0;
      await this.#delete(ids);
    }
    return true;
  }

  /** The newest stays whatever its size, so that its result can be read. */
  async #trimToBytes(): Promise<boolean> {
    const all: Ended[] = await this.#store.read(newestFirst);
    let total = 0;
    let isDone = true;
    for (const some of chunks(all, DELETED_PER_WRITE)) {
      if (this.#stopped) break;
      const sizes = await this.#store.read((db) =>
        sizesOf(
          db,
          some.map(({ id }) => id),
        ),
      );
      const ids: string[] = [];
      let bytes = 0;
      for (const ended of some) {
        const size = sizes.get(ended.id) ?? 0;
        total += size;
        if (total <= this.#limits.maxOperationHistoryBytes || ended === all[0]) continue;
        if (isPastGrace(ended)) ids.push(ended.id);
        else isDone = false;
        bytes += size;
        if (bytes < BYTES_DELETED_PER_WRITE) continue;
        await this.#delete(ids.splice(0));
        bytes = 0;
      }
      await this.#delete(ids);
    }
    return isDone;
  }

  async #delete(ids: string[]): Promise<void> {
    if (ids.length > 0) await this.#store.write((db) => db("operations").whereIn("id", ids).delete());
  }
}

function isPastGrace({ ended_at }: Ended): boolean {
  return Number(ended_at) <= Date.now() - GRACE_MS;
}

function newestFirst(db: Knex): Knex.QueryBuilder {
  return db("operations")
    .whereNull("parent_id")
    .whereNotNull("ended_at")
    .orderBy("ended_at", "desc")
    .select("id", "ended_at");
}

/** What each operation takes with its descendants, steps and states. Neither database reads a value to tell its length. */
async function sizesOf(db: Knex, ids: string[]): Promise<Map<string, number>> {
  const length = (...columns: string[]): string =>
    columns.map((column) => `coalesce(octet_length(${column}), 0)`).join(" + ");
  const sum = (table: string, key: string, size: string): string =>
    `coalesce((select sum(${size}) from ${table} where ${table}.${key} = family.id), 0)`;
  const bytes = [
    sum("operations", "id", `${ROW_BYTES} + ${length("input", "output", "failure", "progress")}`),
    sum("workflow_steps", "run_id", length("step", "output")),
    sum("workflow_states", "operation_id", length("state")),
    sum("operation_pieces", "operation_id", length("bytes")),
  ].join(" + ");
  const family = db.raw(
    "? union all select root, child.id from family join operations as child on child.parent_id = family.id",
    [db.raw(`select id, id from operations where id in (${ids.map(() => "?").join()})`, ids)],
  );
  const rows: { root: string; bytes: number }[] = await db
    .withRecursive("family", ["root", "id"], family)
    .from("family")
    .groupBy("root")
    .select("root", db.raw(`sum(${bytes}) as bytes`));
  return new Map(rows.map(({ root, bytes }) => [root, bytes]));
}
