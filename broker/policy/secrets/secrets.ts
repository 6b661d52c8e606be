import type { Knex } from "knex";
import { messageOf, TenonError } from "#sdk/errors";
import { amended, brokerError, invalidRequest } from "../../base/errors.js";
import { Listeners } from "../../base/listeners.js";
import { fieldChecker, REQUIRED_LABEL } from "../../base/schemas/fields.js";
import { Sequence } from "../../base/waiting.js";
import { Mirror } from "../../store/mirror.js";
import { fromColumn, toColumn } from "../../store/rows.js";
import type { Store } from "../../store/store.js";
import { type Key, type Keys, keyError, seal, unseal } from "./keys.js";

const TABLE = "secrets";

interface Row {
  /** A plugin's name, or "workflow.<name>". */
  readonly owner: string;
  readonly name: string;
  readonly key_id: string;
  readonly sealed: string;
}

export interface SecretName {
  readonly owner: string;
  readonly key: string;
  readonly kept: boolean;
  /** Why this broker cannot decrypt it, or empty. */
  readonly problem: string;
}

const checkKept = fieldChecker<{ key: string; value: string }>({
  key: REQUIRED_LABEL,
  value: { maxBytes: 64 * 1024 },
});

/** What `tenon secret set` gave: in memory until the daemon stops, or kept encrypted for all brokers. */
export class Secrets {
  /** Tells the owner whose kept secrets have changed, on this broker or another. */
  readonly changes = new Listeners<string>();
  readonly #keys: Keys;
  readonly #mirror: Mirror;
  /** By owner, and then by key. These override the kept ones. */
  readonly #given = new Map<string, Map<string, string>>();
  readonly #writes = new Sequence();
  #kept: readonly Row[] = [];

  private constructor(store: Store, keys: Keys) {
    this.#keys = keys;
    this.#mirror = new Mirror(store, TABLE, async () => this.#take(await store.read((db) => db(TABLE))));
  }

  static async open(store: Store, keys: Keys): Promise<Secrets> {
    const secrets = new Secrets(store, keys);
    await secrets.#mirror.reload();
    return secrets;
  }

  /** For a decision that cannot wait to hear of another broker's change. */
  catchUp(): Promise<void> {
    return this.#mirror.catchUp();
  }

  has(owner: string, key: string): boolean {
    return (
      this.#given.get(owner)?.has(key) ||
      this.#kept.some((row) => row.owner === owner && row.name === toColumn(key))
    );
  }

  /** Throws if it is kept, and cannot be decrypted. */
  get(owner: string, key: string): string | undefined {
    const row = this.#kept.find((row) => row.owner === owner && row.name === toColumn(key));
    return this.#given.get(owner)?.get(key) ?? (row && this.#open(row));
  }

  /** Throws if one of them cannot be decrypted. */
  allOf(owner: string): Map<string, string> {
    const kept = this.#kept.filter((row) => row.owner === owner).map(({ name }) => fromColumn(name));
    const keys = [...kept, ...(this.#given.get(owner)?.keys() ?? [])];
    return new Map(keys.map((key) => [key, this.get(owner, key) ?? ""]));
  }

  /** By owner and key. One that is both kept and overridden in memory is there twice. */
  list(): SecretName[] {
    const given = [...this.#given].flatMap(([owner, values]) =>
      Array.from(values.keys(), (key) => ({ owner, key, kept: false, problem: "" })),
    );
    const kept = this.#kept.map((row) => ({
      owner: row.owner,
      key: fromColumn(row.name),
      kept: true,
      problem: this.#problemOf(row),
    }));
    return [...kept, ...given].sort((a, b) => a.owner.localeCompare(b.owner) || a.key.localeCompare(b.key));
  }

  /** Throws unless these keys are usable, and open all that the present ones do. */
  checkKeys(keys: Keys): void {
    keys.configured();
    for (const row of this.#kept) if (!this.#problemOf(row)) keys.find(row.key_id);
  }

  /** Holds it in memory. Gives the undo. */
  give(owner: string, key: string, value: string): () => void {
    const values = this.#given.get(owner) ?? new Map<string, string>();
    const before = values.get(key);
    this.#given.set(owner, values.set(key, value));
    return () => void (before === undefined ? values.delete(key) : values.set(key, before));
  }

  keep(owner: string, key: string, value: string): Promise<void> {
    checkKept({ key, value });
    const name = toColumn(key);
    return this.#write(async (db, keyToMake) => {
      const others = (await db(TABLE)).filter((row: Row) => row.owner !== owner || row.name !== name);
      // Opening them shows a wrong key now, before secrets are spread over two keys.
      for (const row of others) this.#open(row);
      const current =
        this.#keys.configured() ?? (others[0] ? this.#keys.find(others[0].key_id) : await keyToMake());
      await db(TABLE)
        .insert(sealedRow(current, { owner, name }, value))
        .onConflict(["owner", "name"])
        .merge();
    }).then(() => void this.#given.get(owner)?.delete(key));
  }

  async delete(owner: string, key: string): Promise<void> {
    const wasGiven = this.#given.get(owner)?.delete(key);
    const deleted = await this.#write((db) =>
      db(TABLE)
        .where({ owner, name: toColumn(key) })
        .delete(),
    );
    if (!wasGiven && deleted === 0)
      throw brokerError("SECRET_NOT_FOUND", `No secret of that name was set for ${owner}`);
  }

  /** For an owner that is removed, so that a later one of its name inherits nothing. */
  async forget(owner: string): Promise<void> {
    this.#given.delete(owner);
    await this.#write((db) => db(TABLE).where({ owner }).delete());
  }

  /** Encrypts all with the first key of `secret_key`, or without that with a new one. */
  rotate(): Promise<{ secrets: number; place: string }> {
    return this.#write(async (db, keyToMake) => {
      const rows: Row[] = await db(TABLE);
      if (rows.length === 0) throw invalidRequest("No secret is kept, so there is no key to replace");
      const values = rows.map((row) => this.#open(row));
      const key = this.#keys.configured() ?? (await keyToMake());
      if (rows.every(({ key_id }) => key_id === key.id)) {
        throw keyError(
          "Every secret has the first key of secret_key already. Put a new key on a line above it, on every broker, and run this again",
        );
      }
      for (const [index, { owner, name }] of rows.entries())
        await db(TABLE)
          .where({ owner, name })
          .update(sealedRow(key, { owner, name }, values[index] ?? ""));
      return { secrets: rows.length, place: key.place };
    });
  }

  /** A write may be run again, and has to make only one key. */
  #write<Result>(work: (db: Knex, keyToMake: () => Promise<Key>) => Promise<Result>): Promise<Result> {
    let made: Promise<Key> | undefined;
    return this.#writes.run(() => this.#mirror.write((db) => work(db, () => (made ??= this.#keys.make()))));
  }

  #open({ owner, name, key_id, sealed }: Row): string {
    try {
      return unseal(this.#keys.find(key_id), owner + name, sealed);
    } catch (thrown) {
      const error = TenonError.from(thrown);
      throw amended(error, {
        message: `The kept secret ${fromColumn(name)} of ${owner} cannot be read. ${error.message}`,
      });
    }
  }

  #problemOf(row: Row): string {
    try {
      this.#open(row);
      return "";
    } catch (error) {
      return messageOf(error);
    }
  }

  #take(rows: readonly Row[]): void {
    const missingIn = (these: readonly Row[], those: readonly Row[]): Row[] =>
      these.filter(({ sealed }) => !those.some((other) => other.sealed === sealed));
    const changed = [...missingIn(rows, this.#kept), ...missingIn(this.#kept, rows)];
    this.#kept = rows;
    for (const owner of new Set(changed.map(({ owner }) => owner))) this.changes.emit(owner);
  }
}

function sealedRow(key: Key, { owner, name }: Pick<Row, "owner" | "name">, value: string): Row {
  return { owner, name, key_id: key.id, sealed: seal(key, owner + name, value) };
}
