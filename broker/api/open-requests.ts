import type { TenonError } from "#sdk/errors";
import type { Limits } from "../base/config/limits.js";
import { brokerError } from "../base/errors.js";
import { type Lease, type MemoryBudget, SMALL_BYTES } from "../base/memory-budget.js";
import type { Link } from "../plugins/runtime/link.js";
import type { Principal } from "../policy/access/principal.js";
import { checkUnread } from "../tools/receive-limit.js";

/** Who a transport has found to be calling. */
export interface Identity {
  readonly principal: Principal;
  readonly revoked?: AbortSignal;
  readonly link?: Link;
}

/** What one principal has open. */
interface Account {
  requests: number;
  requestBytes: number;
  unreadBytes: number;
}

interface OpenRequestsDeps {
  readonly limits: Limits;
  readonly budget: MemoryBudget;
}

/** Limits what each principal makes the daemon hold, over all its connections to one listener. */
export class OpenRequests {
  readonly #deps: OpenRequestsDeps;
  /** Only the operator can make up a principal, so this needs no bound of its own. */
  readonly #accounts = new Map<string, Account>();

  constructor(deps: OpenRequestsDeps) {
    this.#deps = deps;
  }

  /** Counts an RPC from its headers on, so that one which is never sent whole counts too. */
  open(identity: Identity, isAttach: boolean): OpenRequest {
    const { id } = identity.principal;
    const { maxOpenRequests } = this.#deps.limits;
    const account = this.#accounts.get(id) ?? { requests: 0, requestBytes: 0, unreadBytes: 0 };
    if (account.requests >= maxOpenRequests) {
      throw tooMany(`${id} has ${maxOpenRequests} requests open (limits.max_open_requests)`);
    }
    if (account.requests++ === 0) this.#accounts.set(id, account);
    return new OpenRequest(identity, account, isAttach, this.#deps);
  }
}

const NO_ACTS: readonly (() => void)[] = [];

/** The memory that one RPC holds: the messages that are coming in, its request, and its unread answers. */
export class OpenRequest {
  readonly identity: Identity;
  /** For the request, and for what its handler keeps. */
  readonly held: Lease;
  /** The bytes that it has sent and its peer has yet to take. */
  unreadBytes = 0;
  isClosed = false;
  readonly #account: Account;
  readonly #limits: Limits;
  readonly #incoming: Lease;
  readonly #unread: Lease;
  /** What was reserved for each message that the handler has not finished with, the oldest first. */
  readonly #reserved: number[] = [];
  #requestBytes = 0;
  #isHandled = false;
  #closing: AbortController | undefined;
  #onLeft = NO_ACTS;

  constructor(identity: Identity, account: Account, isAttach: boolean, { limits, budget }: OpenRequestsDeps) {
    const { id } = identity.principal;
    this.identity = identity;
    this.#account = account;
    this.#limits = limits;
    this.held = budget.lease(id);
    this.#unread = budget.lease(id);
    // Open calls wait for what a plugin sends, so that must not wait for the memory that they hold.
    this.#incoming = budget.lease(id, identity.link && (isAttach ? "results" : "requests"));
  }

  /** Makes room for a message that has begun to arrive. It gives a promise only if the message has to wait. */
  reserve(bytes: number): Promise<void> | undefined {
    const isFree = bytes === 0 || this.isClosed || (bytes <= SMALL_BYTES && this.#reserved.length === 0);
    this.#reserved.push(isFree ? 0 : bytes);
    if (isFree) return undefined;
    return this.#incoming.reserve(bytes, () => {
      this.#closing ??= new AbortController();
      return this.#closing.signal;
    });
  }

  /** The handler has finished with the oldest message of its stream. */
  consumed(): void {
    this.#incoming.add(-(this.#reserved.shift() ?? 0));
  }

  /** The messages of a stream, each of which counts as in memory until the next is asked for. */
  async *consuming(messages: AsyncIterable<unknown>): AsyncGenerator<unknown> {
    for await (const message of messages) {
      yield message;
      this.consumed();
    }
  }

  /** Throws, or counts the request until both the RPC and `handled` have ended. A stream's request has no bytes. */
  beginHandling(bytes: number): void {
    this.#isHandled = true;
    if (bytes > SMALL_BYTES) {
      const { id } = this.identity.principal;
      const { maxOpenRequestBytes } = this.#limits;
      if (this.#account.requestBytes > maxOpenRequestBytes) {
        throw tooMany(
          `${id} has over ${maxOpenRequestBytes} bytes in open requests (limits.max_open_request_bytes)`,
        );
      }
      this.held.add(bytes);
    }
    if (bytes > 0) this.consumed();
    this.#requestBytes = bytes;
    this.#account.requestBytes += bytes;
    // A client's request has waited for its room, which a plugin's cannot.
    const refusal = this.identity.link && this.held.refusal();
    if (refusal) throw refusal;
  }

  /** Acts if the RPC ends before its handler does, or at once if it has. */
  whenLeft(act: () => void): void {
    if (this.isClosed) act();
    else this.#onLeft = [...this.#onLeft, act];
  }

  handled(): void {
    this.#isHandled = false;
    this.#onLeft = NO_ACTS;
    if (this.isClosed) this.#release();
  }

  addUnread(bytes: number): void {
    if (this.isClosed) return;
    this.unreadBytes += bytes;
    this.#account.unreadBytes += bytes;
    this.#unread.resize(this.unreadBytes);
  }

  /** Why an answer of so many bytes cannot be kept, if too much is unread or in flight already. */
  refusal(bytes: number): TenonError | undefined {
    if (this.unreadBytes + bytes <= SMALL_BYTES) return undefined;
    return (
      checkUnread(this.#account.unreadBytes, this.#limits) ??
      this.#unread.refusal(bytes, { mayHaveRun: true })
    );
  }

  /** Counts the one answer of a unary RPC, or throws its refusal. */
  keep<Answer extends { readonly length: number }>(response: Answer): Answer {
    const refusal = this.refusal(response.length);
    if (refusal) throw refusal;
    this.addUnread(response.length);
    return response;
  }

  /** The RPC has ended, and its last answer has left. */
  close(): void {
    this.addUnread(-this.unreadBytes);
    this.isClosed = true;
    this.#closing?.abort();
    this.#incoming.release();
    this.#account.requests--;
    if (!this.#isHandled) this.#release();
    for (const act of this.#onLeft) act();
  }

  #release(): void {
    this.held.release();
    this.#account.requestBytes -= this.#requestBytes;
    this.#requestBytes = 0;
  }
}

/** It is well above our own limit, so that the refusal is ours and ends one call instead of a stream. */
export function maxMessageBytes({ maxPayloadBytes }: Limits): number {
  return maxPayloadBytes * 2 + 4 * 1024 * 1024;
}

function tooMany(message: string): TenonError {
  return brokerError("TOO_MANY_REQUESTS", message);
}
