import type { TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { brokerError, cancelled } from "../../base/errors.js";
import { checkUnread } from "../../tools/receive-limit.js";

/** Only their number limits messages this small, so one stalled client does not shut out all of its name. */
const SMALL_BYTES = 16 * 1024;

interface Account {
  requests: number;
  requestBytes: number;
  unreadBytes: number;
}

/** Limits what each principal makes the daemon hold, over all its connections to one listener. */
export class OpenRequests {
  readonly #limits: Limits;
  readonly #accounts = new Map<string, Account>();

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** Counts an RPC until it emits "cancelled", which grpc-js does at any end, once the last answer has left. */
  admit(principalId: string, rpc: NodeJS.EventEmitter & { cancelled: boolean }, bytes: number): Unread {
    if (rpc.cancelled) throw cancelled("The caller left");
    const { maxOpenRequests, maxOpenRequestBytes } = this.#limits;
    const account = this.#accounts.get(principalId) ?? { requests: 0, requestBytes: 0, unreadBytes: 0 };
    if (account.requests >= maxOpenRequests) {
      throw tooMany(`${principalId} has ${maxOpenRequests} requests open (limits.max_open_requests)`);
    }
    if (bytes > SMALL_BYTES && account.requestBytes > maxOpenRequestBytes) {
      const held = `over ${maxOpenRequestBytes} bytes in open requests`;
      throw tooMany(`${principalId} has ${held} (limits.max_open_request_bytes)`);
    }
    if (account.requests++ === 0) this.#accounts.set(principalId, account);
    account.requestBytes += bytes;
    const unread = new Unread(account, this.#limits);
    rpc.once("cancelled", () => {
      unread.close();
      account.requestBytes -= bytes;
      if (--account.requests === 0) this.#accounts.delete(principalId);
    });
    return unread;
  }
}

/** The bytes that one RPC has sent and its peer has yet to take. */
export class Unread {
  bytes = 0;
  isClosed = false;
  readonly #account: Account;
  readonly #limits: Limits;

  constructor(account: Account, limits: Limits) {
    this.#account = account;
    this.#limits = limits;
  }

  add(bytes: number): void {
    if (this.isClosed) return;
    this.bytes += bytes;
    this.#account.unreadBytes += bytes;
  }

  /** Why so many more bytes cannot be kept, if the principal has left too much unread already. */
  refusal(bytes: number): TenonError | undefined {
    return this.bytes + bytes > SMALL_BYTES
      ? checkUnread(this.#account.unreadBytes, this.#limits)
      : undefined;
  }

  /** Counts the one answer of a unary RPC, or throws its refusal. */
  keep(response: Buffer): Buffer {
    const refusal = this.refusal(response.length);
    if (refusal) throw refusal;
    this.add(response.length);
    return response;
  }

  close(): void {
    this.add(-this.bytes);
    this.isClosed = true;
  }
}

function tooMany(message: string): TenonError {
  return brokerError("TOO_MANY_REQUESTS", message);
}
