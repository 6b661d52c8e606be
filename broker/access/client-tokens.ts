import { setMaxListeners } from "node:events";
import { create } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { type CreateTokenRequest, type Token, TokenSchema } from "#gen/tokens";
import { Code, TenonError } from "#sdk/errors";
import { Listeners } from "../listeners.js";
import type { Store } from "../store/store.js";
import { Sequence } from "../waiting.js";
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

/** The tokens of clients, cached because every request asks. A token never changes; it only ends. */
export class ClientTokens {
  /** Tells the id of each token that is revoked or expires. */
  readonly ends = new Listeners<string>();
  readonly #store: Store;
  readonly #reloads = new Sequence();
  #byId = new Map<string, Entry>();
  #byHash = new Map<string, Entry>();
  #timer: NodeJS.Timeout | undefined;

  private constructor(store: Store) {
    this.#store = store;
  }

  static async open(store: Store): Promise<ClientTokens> {
    const tokens = new ClientTokens(store);
    await tokens.reload();
    return tokens;
  }

  /** Nothing for a value that is unknown, revoked or expired. */
  find(value: string): Credential | undefined {
    const entry = this.#byHash.get(hashOfToken(value));
    return entry && this.#isGood(entry) ? entry : undefined;
  }

  /** The token's rights, for work that it asked for earlier. It throws if the token has ended. */
  principalOf(id: string): Principal {
    const entry = this.#byId.get(id);
    if (!entry) throw wasRevoked(id);
    if (!this.#isGood(entry)) throw entry.revoked.reason;
    return entry.principal;
  }

  /** By id, the expired ones too. */
  list(): Token[] {
    return Array.from(this.#byId.values(), ({ stored }) => describe(stored));
  }

  async create(
    request: CreateTokenRequest,
    existingStacks: ReadonlySet<string>,
  ): Promise<{ token: Token; value: string }> {
    const { stored, value } = newToken(request, existingStacks);
    await this.#store.write((db) => insertToken(db, stored));
    await this.reload();
    return { token: describe(stored), value };
  }

  /** Gives the ids of the tokens, which have ended by then. */
  async revoke(idOrName: string): Promise<string[]> {
    const isWellFormed = /^[\w-]{1,64}(\.\w{8})?$/.test(idOrName);
    const ids = isWellFormed ? await this.#store.write((db) => deleteTokens(db, idOrName)) : [];
    await this.reload();
    if (ids.length > 0) return ids;
    // The text is not quoted back, since it may be a token's value.
    throw new TenonError(Code.NotFound, "No token has that id or name; `tenon token list` shows them", {
      reason: "TOKEN_NOT_FOUND",
    });
  }

  /** Reads the tokens again, after a change in the database, and ends those that are gone. */
  reload(): Promise<void> {
    return this.#reloads.run(async () => {
      const tokens = (await this.#store.read(readTokens)).sort((a, b) => (a.id < b.id ? -1 : 1));
      const before = this.#byId;
      const entries = tokens.map((stored) => before.get(stored.id) ?? newEntry(stored));
      this.#byId = new Map(entries.map((entry) => [entry.stored.id, entry]));
      this.#byHash = new Map(entries.map((entry) => [entry.stored.hash, entry]));
      for (const [id, entry] of before) if (!this.#byId.has(id)) this.#end(entry, wasRevoked(id));
      this.#watchClock();
    });
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  /** Ends the tokens whose time is up, and comes back for the next. */
  #watchClock(): void {
    clearTimeout(this.#timer);
    let next = Infinity;
    for (const entry of this.#byId.values()) {
      if (this.#isGood(entry)) next = Math.min(next, entry.stored.expiresAt);
    }
    if (next === Infinity) return;
    const delayMs = Math.max(1, Math.min(next - Date.now(), MAX_TIMER_MS));
    this.#timer = setTimeout(() => this.#watchClock(), delayMs).unref();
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

function wasRevoked(id: string): TenonError {
  return unauthenticated(`The token ${id} was revoked`);
}
