import type { Knex } from "knex";
import { brokerError } from "../../base/errors.js";
import { MIGRATIONS_TABLE, pendingMigrations } from "../migrate.js";
import { databaseError } from "../sqlite/errors.js";
import { tableOf } from "../sqlite/fts5-index.js";
import { connectReadOnly } from "../sqlite/inspect.js";
import type { Collection, IndexedTerms } from "../text-index.js";

export type Row = Record<string, unknown>;

const BATCH_ROWS = 500;
const BATCH_BYTES = 1024 * 1024;

/** A SQLite database that is only read, a small batch at a time. */
export class SqliteSource {
  readonly #file: string;
  readonly #db: Knex;

  constructor(file: string) {
    this.#file = file;
    this.#db = connectReadOnly(file);
  }

  close(): Promise<void> {
    return this.#db.destroy();
  }

  async checkVersion(): Promise<void> {
    const pending = await this.#mapErrors(pendingMigrations(this.#db, this.#file));
    if (pending.length === 0) return;
    const message = `${this.#file} is from an older version of Tenon. Start and stop the daemon on it once, which migrates it`;
    throw brokerError("DATABASE_TOO_OLD", message);
  }

  /** All but SQLite's own and FTS5's, each after those that it refers to. */
  async tables(): Promise<string[]> {
    const links = await this.#query<{ name: string; parent: string | null }>(
      `select list.name, link."table" as parent
       from pragma_table_list as list left join pragma_foreign_key_list(list.name) as link
       where list.schema = 'main' and list.type = 'table' and list.name not glob 'sqlite_*' and list.name not in (?, ?)
       order by list.name`,
      [MIGRATIONS_TABLE, `${MIGRATIONS_TABLE}_lock`],
    );
    const seen = new Set<string>();
    const withParents = (table: string | null): string[] => {
      if (table === null || seen.has(table)) return [];
      seen.add(table);
      const parents = links.filter(({ name }) => name === table).flatMap(({ parent }) => withParents(parent));
      return [...parents, table];
    };
    return links.flatMap(({ name }) => withParents(name));
  }

  async count(table: string): Promise<number> {
    const [row] = await this.#query<{ rows: number }>("select count(*) as rows from ??", [table]);
    return row?.rows ?? 0;
  }

  /** For each table that numbers its rows, the last number given, even to a row that is gone. */
  sequences(): Promise<{ table: string; last: number }[]> {
    return this.#query('select name as "table", seq as last from sqlite_sequence where seq > 0');
  }

  collections(): Promise<Collection[]> {
    return this.#query("select distinct stack, corpus from search_documents");
  }

  /** In the order of their insertion, which puts a row after any in its table that it refers to. */
  async *rows<Shape = Row>(table: string): AsyncGenerator<Shape[]> {
    const columns = await this.#query<{ name: string }>("select name from pragma_table_info(?)", [table]);
    const size = columns.map(() => "ifnull(octet_length(??), 0)").join(" + ");
    for (let after = 0; ; ) {
      // Sizes first, since one row may hold megabytes.
      const sizes = await this.#query<{ at: number; bytes: number }>(
        `select rowid as at, ${size} as bytes from ?? where rowid > ? order by rowid limit ?`,
        [...columns.map(({ name }) => name), table, after, BATCH_ROWS],
      );
      if (sizes.length === 0) return;
      let held = 0;
      for (const [index, { at, bytes }] of sizes.entries()) {
        held += bytes;
        if (held < BATCH_BYTES && index < sizes.length - 1) continue;
        const range = "select * from ?? where rowid > ? and rowid <= ? order by rowid";
        yield await this.#query<Shape>(range, [table, after, at]);
        [after, held] = [at, 0];
      }
    }
  }

  /** FTS5 keeps no text, so its index is turned inside out, in temporary files that SQLite sorts. */
  async *terms(collection: Collection): AsyncGenerator<IndexedTerms[]> {
    const names = { ...collection, index: tableOf(collection) };
    for (const statement of [
      "create virtual table temp.instances using fts5vocab(main, :index:, instance)",
      "create temp table document_terms (id integer primary key, terms text)",
      "insert into document_terms select doc, group_concat(term, ' ') from instances group by doc",
      "insert or ignore into document_terms select id, '' from search_documents where stack = :stack and corpus = :corpus",
    ]) {
      await this.#query(statement, names);
    }
    yield* this.rows<IndexedTerms>("document_terms");
    for (const table of ["instances", "document_terms"]) await this.#query("drop table temp.??", [table]);
  }

  #query<Shape>(sql: string, bindings: Knex.RawBinding[] | Knex.ValueDict = []): Promise<Shape[]> {
    return this.#mapErrors<Shape[]>(this.#db.raw(sql, bindings).then());
  }

  #mapErrors<Result>(result: Promise<Result>): Promise<Result> {
    return result.catch((error: unknown) => Promise.reject(databaseError(error, this.#file)));
  }
}
