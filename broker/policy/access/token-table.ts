import type { Knex } from "knex";

/** Times are epoch milliseconds. */
export interface StoredToken {
  readonly id: string;
  readonly name: string;
  readonly hash: string;
  readonly permissions: string[];
  /** Empty means every stack. */
  readonly stackIds: string[];
  readonly createdAt: number;
  /** Infinity means never. */
  readonly expiresAt: number;
}

const TABLE = "tokens";

export async function readTokens(db: Knex): Promise<StoredToken[]> {
  return (await db(TABLE)).map((row) => ({
    id: row.id,
    name: row.name,
    hash: row.hash,
    permissions: JSON.parse(row.permissions),
    stackIds: JSON.parse(row.stacks),
    createdAt: Number(row.created_at),
    expiresAt: Number(row.expires_at ?? Infinity),
  }));
}

export async function insertToken(db: Knex, token: StoredToken): Promise<void> {
  await db(TABLE).insert({
    id: token.id,
    name: token.name,
    hash: token.hash,
    permissions: JSON.stringify(token.permissions),
    stacks: JSON.stringify(token.stackIds),
    created_at: token.createdAt,
    expires_at: token.expiresAt === Infinity ? null : token.expiresAt,
  });
}

/** Gives the ids of those deleted. No name is an id, since only an id has a dot. */
export async function deleteTokens(db: Knex, idOrName: string): Promise<string[]> {
  const chosen = (): Knex.QueryBuilder => db(TABLE).where({ id: idOrName }).orWhere({ name: idOrName });
  const ids: string[] = await chosen().pluck("id");
  await chosen().delete();
  return ids.sort();
}
