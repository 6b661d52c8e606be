import { setMaxListeners } from "node:events";
import { create } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { type CreateTokenRequest, type Token, TokenSchema } from "#gen/tokens";
import type { TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { brokerError } from "../../base/errors.js";
import { Listeners } from "../../base/listeners.js";
import { Mirror, storeLater } from "../../store/mirror.js";
import type { Store } from "../../store/store.js";
import { type Credential, unauthenticated } from "./credentials.js";
import { hashOfToken, newToken } from "./new-token.js";
import { clientPrincipal, type Principal } from "./principal.js";
import { deleteTokens, insertToken, readTokens, type StoredToken } from "./token-table.js";

interface Entry extends Credential {
  readonly stored: StoredToken;
  readonly revocation: AbortController;
}

/** Timers stand still while a machine sleeps, and cannot span a month, so the clock is read this often. */
const MAX_TIMER_MS = 60_000;
const RECHECK_STALE_MS = 1000;

/** The tokens of clients, cached because every request asks. A token never changes; it only ends. */
export class ClientTokens {
  /** Tells the id of each token that is revoked or expires. */
  readonly ends = new Listeners<string>();
  readonly #store: Store;
  readonly #mirror: Mirror;
  readonly #limits: Limits;
  #byId = new Map<string, Entry>();
  #byHash = new Map<string, Entry>();
  /** By the values of tokens that were shown and found, so that each is hashed once. */
  readonly #goodHashes = new Map<string, string>();
  #timer: NodeJS.Timeout | undefined;

  private constructor(store: Store, limits: Limits) {
    this.#store = store;
    this.#mirror = new Mirror(store, "tokens", () => this.#load());
    this.#limits = limits;
  }

  static async open(store: Store, limits: Limits): Promise<ClientTokens> {
    const tokens = new ClientTokens(store, limits);
    await tokens.#mirror.reload();
    return tokens;
  }

  /** Nothing for a value that is unknown, revoked or expired. Only one that is not cached has to wait. */
  find(value: string): Credential | undefined | Promise<Credential | undefined> {
    const known = this.#goodHashes.get(value);
    const hash = known ?? hashOfToken(value);
    if (!known && this.#byHash.has(hash)) this.#goodHashes.set(value, hash);
    if (this.#byHash.has(hash) || !this.#store.notices.isShared) return this.#cached(hash);
    // Another broker may have made it a moment ago. The database's own error is not shown to an unknown caller.
    return this.#mirror.catchUp().then(
      () => this.#cached(hash),
      () => {
        const message = "The token cannot be checked while the database is away";
        throw brokerError("DATABASE_AWAY", message);
      },
    );
  }

  /** As `find`, for a holder who has shown the value earlier. */
  async findById(id: string): Promise<Credential | undefined> {
    if (!this.#byId.has(id)) await this.#mirror.catchUp();
    const entry = this.#byId.get(id);
    return entry && this.#cached(entry.stored.hash);
  }

  /** Makes `principalOf` right for a token that another broker has seen, without waiting for a notice. */
  async catchUpOn(id: string): Promise<void> {
    if (!this.#byId.has(id) || this.#mirror.ageMs() >= this.#limits.tokenCacheTimeoutMs)
      await this.#mirror.catchUp();
  }

  /** The token's rights, for work that it asked for earlier. It throws if the token has ended. */
  principalOf(id: string): Principal {
    const entry = this.#byId.get(id);
    if (!entry) throw wasRevoked(id);
    if (!this.#isGood(entry)) throw entry.revoked.reason;
    return entry.principal;
  }

  /** By id, the expired ones too, and any whose revocation is not yet stored. */
  list(): Token[] {
    return Array.from(this.#byId.values(), ({ stored }) => describe(stored));
  }

  async create(
    request: CreateTokenRequest,
    existingStacks: ReadonlySet<string>,
  ): Promise<{ token: Token; value: string }> {
    const { stored, value } = newToken(request, existingStacks);
    await this.#mirror.write((db) => insertToken(db, stored));
    return { token: describe(stored), value };
  }

  /** Gives the ids of the tokens, which have ended by then. */
  async revoke(idOrName: string): Promise<string[]> {
    const isWellFormed = /^[\w-]{1,64}(\.\w{8})?$/.test(idOrName);
    const ids = isWellFormed ? await this.#endAndDelete(idOrName) : [];
    if (ids.length > 0) return ids;
    // The text is not quoted back, since it may be a token's value.
    throw brokerError("TOKEN_NOT_FOUND", "No token has that id or name; `tenon token list` shows them");
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  /** The tokens end first, so that neither a full disk nor a locked database keeps them working. */
  async #endAndDelete(idOrName: string): Promise<string[]> {
    const known = [...this.#byId.values()].filter(({ stored }) =>
      [stored.id, stored.name].includes(idOrName),
    );
    for (const entry of known) this.#end(entry, wasRevoked(entry.stored.id));
    try {
      return await this.#mirror.write((db) => deleteTokens(db, idOrName));
    } catch (error) {
      if (known.length === 0) throw error;
      const ids = known.map(({ stored }) => stored.id);
      // By id, since the name may have a new token by then.
      throw storeLater(`Revoked ${ids.join(", ")}`, error, () =>
        this.#mirror.write(async (db) => {
          for (const id of ids) await deleteTokens(db, id);
        }),
      );
    }
  }

  #cached(hash: string): Credential | undefined {
    const entry = this.#byHash.get(hash);
    if (!entry || !this.#isGood(entry)) return undefined;
    if (this.#mirror.ageMs() >= this.#limits.tokenCacheTimeoutMs)
      throw unconfirmed(this.#limits.tokenCacheTimeoutMs);
    return entry;
  }

  async #load(): Promise<void> {
    const tokens = (await this.#store.read(readTokens)).sort((a, b) => (a.id < b.id ? -1 : 1));
    const before = this.#byId;
    this.#keep(tokens.map((stored) => before.get(stored.id) ?? newEntry(stored)));
    for (const [id, entry] of before) if (!this.#byId.has(id)) this.#end(entry, wasRevoked(id));
    // The clock is read in a later turn, when the mirror knows that this load is done.
    this.#watchClockIn(0);
  }

  #keep(entries: readonly Entry[]): void {
    this.#goodHashes.clear();
    this.#byId = new Map(entries.map((entry) => [entry.stored.id, entry]));
    this.#byHash = new Map(entries.map((entry) => [entry.stored.hash, entry]));
  }

  /** Ends the tokens whose time is up, and comes back for the next. */
  #watchClock(): void {
    const trustedForMs = this.#limits.tokenCacheTimeoutMs - this.#mirror.ageMs();
    if (trustedForMs <= 0) this.#cutOff();
    let next = Infinity;
    for (const entry of this.#byId.values()) {
      if (this.#isGood(entry)) next = Math.min(next, entry.stored.expiresAt);
    }
    if (this.#byId.size === 0) return;
    this.#watchClockIn(Math.min(next - Date.now(), trustedForMs > 0 ? trustedForMs : RECHECK_STALE_MS));
  }

  #watchClockIn(delayMs: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#watchClock(), Math.max(1, Math.min(delayMs, MAX_TIMER_MS))).unref();
  }

  /** Ends all that the tokens have open, but not the tokens, which are good again once confirmed. */
  #cutOff(): void {
    const entries = [...this.#byId.values()];
    this.#keep(entries.map((entry) => (entry.revoked.aborted ? entry : newEntry(entry.stored))));
    const reason = unconfirmed(this.#limits.tokenCacheTimeoutMs);
    for (const { revocation } of entries) revocation.abort(reason);
  }

  /** Ends a token that it finds expired, so that nothing depends on the timer being punctual. */
  #isGood(entry: Entry): boolean {
    if (entry.revoked.aborted) return false;
    const { id, expiresAt } = entry.stored;
    if (Date.now() < expiresAt) return true;
    this.#end(entry, unauthenticated(`The token ${id} expired at ${new Date(expiresAt).toISOString()}`));
    return false;
  }

  #end(entry: Entry, reason: TenonError): void {
    if (entry.revoked.aborted) return;
    entry.revocation.abort(reason);
    this.ends.emit(entry.stored.id);
  }
}

function newEntry(stored: StoredToken): Entry {
  const { id, name, permissions, stackIds } = stored;
  const revocation = new AbortController();
  const revoked = revocation.signal;
  setMaxListeners(0, revoked);
  const principal = {
    ...clientPrincipal(name, permissions),
    token: { id, revoked },
    stackIds: stackIds.length > 0 ? stackIds : undefined,
  };
  return { stored, principal, revoked, revocation };
}

function describe({ id, name, permissions, stackIds, createdAt, expiresAt }: StoredToken): Token {
  return create(TokenSchema, {
    id,
    name,
    permissions,
    stackIds,
    createdAt: timestampFromMs(createdAt),
    expiresAt: expiresAt === Infinity ? undefined : timestampFromMs(expiresAt),
    expired: Date.now() >= expiresAt,
  });
}

function unconfirmed(maxAgeMs: number): TenonError {
  const message = `The token cannot be checked: the database has been away for over ${maxAgeMs / 1000} s`;
  return brokerError("DATABASE_AWAY", message);
}

function wasRevoked(id: string): TenonError {
  return unauthenticated(`The token ${id} was revoked`);
}
