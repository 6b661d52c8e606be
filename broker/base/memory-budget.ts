import { getHeapStatistics } from "node:v8";
import type { TenonError } from "#sdk/errors";
import { brokerError } from "./errors.js";
import { FairShare } from "./fair-share.js";

/** Only their number limits things this small, so that a caller whose share is full can still ask and cancel. */
export const SMALL_BYTES = 16 * 1024;

/** A text may take two bytes a character, and is copied on its way. */
const MAX_SHARE_OF_HEAP = 1 / 4;
/** Work waits while its account holds this much of the budget, or all accounts together hold the next. */
const ACCOUNT_SHARE = 1 / 8;
const WAITING_SHARE = 3 / 4;
/** What cannot wait is refused past this much for one owner, or past the whole budget. */
const OWNER_SHARE = 5 / 8;

/** The one budget for the inputs and outputs that the daemon holds, whichever way they came. */
export class MemoryBudget {
  readonly limitBytes: number;
  readonly accounts: FairShare;
  /** What each owner holds in all of its accounts. */
  readonly owners = new FairShare({ capacity: Infinity });

  constructor(maxBytes: number) {
    this.limitBytes = Math.min(maxBytes, Math.floor(getHeapStatistics().heap_size_limit * MAX_SHARE_OF_HEAP));
    this.accounts = new FairShare({
      capacity: this.limitBytes * WAITING_SHARE,
      maxPerOwner: this.limitBytes * ACCOUNT_SHARE,
    });
  }

  /**
   * Work that other work waits for must name a `stage`, which has an account of its own. That account can
   * always hold one thing, so the work never waits for memory that its own waiter holds.
   */
  lease(owner: string, stage?: string): Lease {
    return new Lease(this, owner, stage);
  }
}

/** The bytes that one request, stream or operation holds of the budget. */
export class Lease {
  readonly #budget: MemoryBudget;
  readonly #owner: string;
  readonly #account: string;
  #bytes = 0;
  #isReleased = false;

  constructor(budget: MemoryBudget, owner: string, stage: string | undefined) {
    this.#budget = budget;
    this.#owner = owner;
    this.#account = stage === undefined ? owner : `${owner} ${stage}`;
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** Whether its account holds all that it should. */
  get isFull(): boolean {
    return this.#budget.accounts.heldBy(this.#account) > this.#budget.limitBytes * ACCOUNT_SHARE;
  }

  /** Adds the bytes once there is room. It gives a promise only if it has to wait. */
  reserve(bytes: number, signal: () => AbortSignal): Promise<void> | undefined {
    const { accounts } = this.#budget;
    if (accounts.hasRoom(this.#account, bytes)) return void this.add(bytes);
    return accounts.acquire(this.#account, bytes, signal(), this.#account !== this.#owner).then(() => {
      this.add(bytes);
      accounts.release(this.#account, bytes);
    });
  }

  /** Counts bytes that are in memory already, or with a negative number gives them back. */
  add(bytes: number): void {
    if (this.#isReleased || bytes === 0) return;
    this.#bytes += bytes;
    const { accounts, owners } = this.#budget;
    if (bytes > 0) {
      owners.force(this.#owner, bytes);
      accounts.force(this.#account, bytes);
    } else {
      owners.release(this.#owner, -bytes);
      accounts.release(this.#account, -bytes);
    }
  }

  /** Follows a size that changes with every call. It counts in whole steps, so that small calls cost nothing. */
  resize(bytes: number): void {
    this.add(bytes - (bytes % SMALL_BYTES) - this.#bytes);
  }

  /** Why it cannot keep what it holds and so many more bytes, if it cannot. */
  refusal(moreBytes = 0, { mayHaveRun = false } = {}): TenonError | undefined {
    if (this.#bytes + moreBytes <= SMALL_BYTES) return undefined;
    const { limitBytes, owners } = this.#budget;
    const isOverShare = owners.heldBy(this.#owner) + moreBytes > limitBytes * OWNER_SHARE;
    if (!isOverShare && owners.held + moreBytes <= limitBytes) return undefined;
    const who = isOverShare ? `${this.#owner} has used up its share of` : "All callers together have used up";
    const limit = "limits.max_in_flight_bytes, or a quarter of the daemon's heap";
    const message = `${who} the ${limitBytes} bytes of input and output that may be in flight (${limit})`;
    return brokerError("MEMORY_BUDGET_FULL", message, { mayHaveRun });
  }

  /** Adds bytes that cannot wait for room, or throws their refusal. */
  addOrRefuse(bytes: number, options?: { mayHaveRun: boolean }): void {
    const refusal = this.refusal(bytes, options);
    if (refusal) throw refusal;
    this.add(bytes);
  }

  release(): void {
    this.add(-this.#bytes);
    this.#isReleased = true;
  }
}
