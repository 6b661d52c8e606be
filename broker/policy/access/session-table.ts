import type { Knex } from "knex";
import { chunks } from "../../store/rows.js";

/** Times are epoch milliseconds. */
export interface StoredSession {
  readonly id: string;
  readonly hash: string;
  /** Empty for the HTTP listener. */
  readonly listener: string;
  /** Undefined for a session from a link. */
  readonly tokenId: string | undefined;
  readonly createdAt: number;
  readonly expiresAt: number;
}

const TABLE = "console_sessions";

export async function readSessions(db: Knex): Promise<StoredSession[]> {
  return (await db(TABLE).where("expires_at", ">", Date.now())).map((row) => ({
    id: row.id,
    hash: row.hash,
    listener: row.listener,
    tokenId: row.token_id ?? undefined,
    createdAt: Number(row.created_at),
    expiresAt: Number(row.expires_at),
  }));
}

/** Also deletes the expired sessions, and those of the same holder but the newest `keep`. */
export async function insertSession(db: Knex, session: StoredSession, keep: number): Promise<void> {
  const { id, hash, listener, tokenId = null, createdAt, expiresAt } = session;
  await db(TABLE).where("expires_at", "<=", createdAt).delete();
  const others: string[] = await db(TABLE)
    .where({ token_id: tokenId })
    .orderBy("created_at", "desc")
    .pluck("id");
  await deleteSessions(db, others.slice(keep - 1));
  await db(TABLE).insert({
    id,
    hash,
    listener,
    token_id: tokenId,
    created_at: createdAt,
    expires_at: expiresAt,
  });
}

export async function deleteSessions(db: Knex, ids: readonly string[]): Promise<void> {
  for (const chunk of chunks(ids)) await db(TABLE).whereIn("id", chunk).delete();
}
