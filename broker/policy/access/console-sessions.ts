import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { Mirror, storeLater } from "../../store/mirror.js";
import type { Store } from "../../store/store.js";
import type { ClientTokens } from "./client-tokens.js";
import { type Credential, unauthenticated } from "./credentials.js";
import { hashOfToken } from "./new-token.js";
import { OPERATOR } from "./principal.js";
import { deleteSessions, insertSession, readSessions, type StoredSession } from "./session-table.js";

/** A browser shows both. One comes from a cookie and the other from the origin's storage. */
export interface SessionSecrets {
  readonly cookie: string;
  readonly header: string;
}

/**
 * The key of a home's loopback listener, or undefined for the HTTP listener. It goes into the hash of each
 * session made there and is never in the database. So no other broker, no restored backup and no row that
 * someone inserts gives the operator's power.
 */
export type ListenerKey = string | undefined;

interface Entry {
  readonly stored: StoredSession;
  readonly ending: AbortController;
  readonly expiry: NodeJS.Timeout;
  /** Made once for each credential of its token, which is replaced after the database was away. */
  derived?: { readonly from: Credential | undefined; readonly credential: Credential };
}

const LINK_LIFETIME_MS = 5 * 60_000;
const LINK_SESSION_MS = 12 * 3_600_000;
const TOKEN_SESSION_MS = 7 * 24 * 3_600_000;
/** Of unused links, of sessions from links, and of each token's sessions. The oldest gives way. */
const MAX_OF_A_KIND = 32;

/** The browser console's links and sessions. Sessions are cached, because every request asks. */
export class ConsoleSessions {
  readonly #store: Store;
  readonly #tokens: ClientTokens;
  readonly #mirror: Mirror;
  /** When each unused link expires, by the hash of its code. */
  readonly #links = new Map<string, number>();
  #byHash = new Map<string, Entry>();

  private constructor(store: Store, tokens: ClientTokens) {
    this.#store = store;
    this.#tokens = tokens;
    this.#mirror = new Mirror(store, "console_sessions", () => this.#load());
  }

  static async open(store: Store, tokens: ClientTokens): Promise<ConsoleSessions> {
    const sessions = new ConsoleSessions(store, tokens);
    await sessions.#mirror.reload();
    return sessions;
  }

  newLink(): { code: string; expiresAt: number } {
    const [code, expiresAt] = [newSecret(), Date.now() + LINK_LIFETIME_MS];
    this.#links.set(hashOfToken(code), expiresAt);
    for (const hash of [...this.#links.keys()].slice(0, -MAX_OF_A_KIND)) this.#links.delete(hash);
    return { code, expiresAt };
  }

  /** Uses the link up, or throws. */
  redeemLink(code: string): void {
    const hash = hashOfToken(code);
    const expiresAt = this.#links.get(hash) ?? 0;
    this.#links.delete(hash);
    if (Date.now() >= expiresAt)
      throw unauthenticated('The link was used already, or has expired. "tenon console" makes a new one');
  }

  /** Without a token it is the operator's session. */
  async begin(
    key: ListenerKey,
    tokenId: string | undefined,
  ): Promise<{ session: StoredSession; secrets: SessionSecrets }> {
    const secrets = { cookie: newSecret(), header: newSecret() };
    const createdAt = Date.now();
    const session = {
      id: randomBytes(6).toString("hex"),
      hash: hashOf(key, secrets),
      listener: listenerOf(key),
      tokenId,
      createdAt,
      expiresAt: createdAt + (tokenId === undefined ? LINK_SESSION_MS : TOKEN_SESSION_MS),
    };
    await this.#mirror.write((db) => insertSession(db, session, MAX_OF_A_KIND));
    return { session, secrets };
  }

  /** Nothing if the session is unknown or has ended, or its token has. */
  async find(key: ListenerKey, secrets: SessionSecrets): Promise<Credential | undefined> {
    const hash = hashOf(key, secrets);
    // Another broker may have made it a moment ago. The database's own error is not shown to an unknown caller.
    if (!this.#byHash.has(hash) && key === undefined) {
      await this.#mirror.catchUp().catch(() => {
        throw brokerError("DATABASE_AWAY", "The session cannot be checked while the database is away");
      });
    }
    const entry = this.#byHash.get(hash);
    if (!entry || !isOpen(entry)) return undefined;
    const { tokenId } = entry.stored;
    const token = tokenId === undefined ? undefined : await this.#tokens.findById(tokenId);
    if (!token && (tokenId !== undefined || key === undefined)) return undefined;
    if (!entry.derived || entry.derived.from !== token)
      entry.derived = { from: token, credential: credentialOf(entry, token) };
    return entry.derived.credential;
  }

  /** By id. */
  async list(): Promise<(StoredSession & { principal: string })[]> {
    await this.#mirror.catchUp();
    const tokens = this.#tokens.list().filter(({ expired }) => !expired);
    const principals = new Map(tokens.map(({ id, name }) => [id, `client:${name}`]));
    return [...this.#byHash.values()]
      .filter(isOpen)
      .flatMap(({ stored }) => {
        const principal = stored.tokenId === undefined ? OPERATOR.id : principals.get(stored.tokenId);
        return principal ? { ...stored, principal } : [];
      })
      .sort((a, b) => (a.id < b.id ? -1 : 1));
  }

  hasAnyAt(key: string): boolean {
    return [...this.#byHash.values()].some(
      (entry) => entry.stored.listener === listenerOf(key) && isOpen(entry),
    );
  }

  async end(id: string): Promise<string[]> {
    const ids = await this.#endWhere((session) => session.id === id);
    if (ids.length > 0) return ids;
    throw brokerError("SESSION_NOT_FOUND", "No session has that id; `tenon console sessions` shows them");
  }

  endAll(): Promise<string[]> {
    this.#links.clear();
    return this.#endWhere(() => true);
  }

  endAllAt(key: string): Promise<string[]> {
    return this.#endWhere(({ listener }) => listener === listenerOf(key));
  }

  close(): void {
    for (const { expiry } of this.#byHash.values()) clearTimeout(expiry);
  }

  /** The sessions end first, so that neither a full disk nor a database that is away keeps them working. */
  async #endWhere(isChosen: (session: StoredSession) => boolean): Promise<string[]> {
    const ids: string[] = [];
    const endKnown = (): void => {
      for (const entry of this.#byHash.values()) {
        if (!isChosen(entry.stored) || !isOpen(entry)) continue;
        entry.ending.abort(hasEnded());
        ids.push(entry.stored.id);
      }
    };
    const store = (): Promise<void> => this.#mirror.write((db) => deleteSessions(db, ids));
    endKnown();
    try {
      await this.#mirror.catchUp();
      endKnown();
      if (ids.length > 0) await store();
    } catch (error) {
      throw ids.length === 0 ? error : storeLater(`Ended ${ids.join(", ")}`, error, store);
    }
    return ids.sort();
  }

  async #load(): Promise<void> {
    const sessions = await this.#store.read(readSessions);
    const before = this.#byHash;
    this.#byHash = new Map(
      sessions.map((stored) => [stored.hash, before.get(stored.hash) ?? newEntry(stored)]),
    );
    for (const [hash, { ending, expiry }] of before) {
      if (this.#byHash.has(hash)) continue;
      clearTimeout(expiry);
      ending.abort(hasEnded());
    }
  }
}

function newEntry(stored: StoredSession): Entry {
  const ending = new AbortController();
  const leftMs = Math.min(stored.expiresAt - Date.now(), TOKEN_SESSION_MS);
  return { stored, ending, expiry: setTimeout(() => ending.abort(hasEnded()), leftMs).unref() };
}

/** Ends a session that it finds expired, since timers stand still while a machine sleeps. */
function isOpen({ stored, ending }: Entry): boolean {
  if (Date.now() >= stored.expiresAt) ending.abort(hasEnded());
  return !ending.signal.aborted;
}

function credentialOf({ stored, ending }: Entry, token: Credential | undefined): Credential {
  const ended = token ? AbortSignal.any([ending.signal, token.revoked]) : ending.signal;
  setMaxListeners(0, ended);
  return {
    principal: { ...(token?.principal ?? OPERATOR), session: { id: stored.id, ended } },
    revoked: ended,
  };
}

function newSecret(): string {
  return randomBytes(32).toString("base64url");
}

function hashOf(key: ListenerKey, { cookie, header }: SessionSecrets): string {
  return hashOfToken(JSON.stringify([key, cookie, header]));
}

function listenerOf(key: ListenerKey): string {
  return key === undefined ? "" : hashOfToken(key).slice(0, 16);
}

function hasEnded(): TenonError {
  return unauthenticated("The console session has ended");
}
