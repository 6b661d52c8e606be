import type { Database, Statement } from "sqlite3";

const MAX_KEPT = 32;
/** A statement holds on to its last values, so one that was given more than this is not kept. */
const MAX_KEPT_LENGTH = 128 * 1024;

type Done = (this: Statement, error: Error | null, rows?: unknown[]) => void;

/**
 * Has a connection keep its latest statements prepared. knex prepares each anew, which for the few that every
 * write needs takes a trip to a thread, and longer than running them does. A connection with prepared statements
 * cannot close, so call what this gives first.
 */
export function keepStatements(connection: Database): () => Promise<void> {
  /** By their SQL, with the least recently used first. One that is running is not here. */
  const kept = new Map<string, Statement>();
  let isClosing = false;
  const keep = (sql: string, statement: Statement): void => {
    kept.get(sql)?.finalize();
    kept.set(sql, statement);
    for (const [oldSql, oldest] of kept) {
      if (kept.size <= MAX_KEPT) break;
      kept.delete(oldSql);
      oldest.finalize();
    }
  };
  const keeping =
    (method: "run" | "all") =>
    (sql: string, values: unknown[] = [], done: Done) => {
      const statement: Statement =
        kept.get(sql) ?? connection.prepare(sql, (error) => error && done.call(statement, error));
      kept.delete(sql);
      statement[method](values, (error: Error | null, rows?: unknown[]) => {
        // A statement that failed may still hold a lock.
        if (error || isClosing || lengthOf([sql, ...values]) > MAX_KEPT_LENGTH) statement.finalize();
        else keep(sql, statement);
        done.call(statement, error, rows);
      });
    };
  Object.assign(connection, { run: keeping("run"), all: keeping("all") });
  return async () => {
    isClosing = true;
    await Promise.all([...kept.values()].map((statement) => new Promise((done) => statement.finalize(done))));
    kept.clear();
  };
}

function lengthOf(values: readonly unknown[]): number {
  const sizeOf = (value: unknown): number =>
    typeof value === "string" || Buffer.isBuffer(value) ? value.length : 8;
  return values.reduce<number>((sum, value) => sum + sizeOf(value), 0);
}
