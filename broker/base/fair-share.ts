import { whenAborted } from "./waiting.js";

interface Request {
  readonly amount: number;
  readonly mayOverdraw: boolean;
  grant(): void;
}

interface Account {
  held: number;
  /** In the order of asking. */
  readonly waiting: Set<Request>;
}

interface FairShareOptions {
  /** How much there is in all: a number of slots, or of bytes. */
  readonly capacity: number;
  /** The most that one owner holds, so that another who comes later finds some free. By default it is all. */
  readonly maxPerOwner?: number;
}

/**
 * Shares something scarce among owners. What is freed goes to the waiting owner that holds least, and owners
 * that hold the same take turns. An amount larger than a limit is granted once nothing else counts against it.
 */
export class FairShare {
  readonly #capacity: number;
  readonly #maxPerOwner: number;
  readonly #accounts = new Map<string, Account>();
  /** The accounts that wait, with the one that was served longest ago first. */
  readonly #waiting = new Set<Account>();
  #held = 0;

  constructor({ capacity, maxPerOwner = capacity }: FairShareOptions) {
    this.#capacity = capacity;
    this.#maxPerOwner = maxPerOwner;
  }

  get held(): number {
    return this.#held;
  }

  /** Holds one unit while the task runs. */
  async run<Result>(owner: string, task: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    await this.acquire(owner, 1, signal);
    try {
      return await task();
    } finally {
      this.release(owner, 1);
    }
  }

  heldBy(owner: string): number {
    return this.#accounts.get(owner)?.held ?? 0;
  }

  /**
   * Resolves once the owner holds the amount. If the signal is aborted first, it rejects and holds nothing.
   * With `mayOverdraw`, an owner that holds nothing does not wait for the others.
   */
  async acquire(owner: string, amount: number, signal?: AbortSignal, mayOverdraw = false): Promise<void> {
    signal?.throwIfAborted();
    const account = this.#accountOf(owner);
    let stopListening: (() => void) | undefined;
    await new Promise<void>((grant, reject) => {
      const request = { amount, mayOverdraw, grant };
      account.waiting.add(request);
      this.#waiting.add(account);
      stopListening =
        signal &&
        whenAborted(signal, () => {
          if (!account.waiting.delete(request)) return;
          if (account.waiting.size === 0) this.#waiting.delete(account);
          reject(signal.reason);
          this.release(owner, 0);
        });
      this.#grant();
    }).finally(() => stopListening?.());
  }

  /** Whether the owner could have the amount now, without passing anyone who waits and holds no more than it does. */
  hasRoom(owner: string, amount: number): boolean {
    const held = this.heldBy(owner);
    for (const other of this.#waiting) if (other.held <= held) return false;
    return fits(held, amount, this.#maxPerOwner) && fits(this.#held, amount, this.#capacity);
  }

  /** Counts an amount that is in use already, whether or not there is room for it. */
  force(owner: string, amount: number): void {
    this.#accountOf(owner).held += amount;
    this.#held += amount;
  }

  release(owner: string, amount: number): void {
    const account = this.#accountOf(owner);
    account.held -= amount;
    this.#held -= amount;
    this.#grant();
    if (account.held === 0 && account.waiting.size === 0) this.#accounts.delete(owner);
  }

  #accountOf(owner: string): Account {
    let account = this.#accounts.get(owner);
    if (!account) {
      account = { held: 0, waiting: new Set() };
      this.#accounts.set(owner, account);
    }
    return account;
  }

  #grant(): void {
    for (let next = this.#next(); next; next = this.#next()) {
      const [account, request] = next;
      account.waiting.delete(request);
      this.#waiting.delete(account);
      if (account.waiting.size > 0) this.#waiting.add(account);
      account.held += request.amount;
      this.#held += request.amount;
      request.grant();
    }
  }

  #next(): [Account, Request] | undefined {
    let next: [Account, Request] | undefined;
    for (const account of this.#waiting) {
      const [request] = account.waiting;
      if (!request || !fits(account.held, request.amount, this.#maxPerOwner)) continue;
      if (request.mayOverdraw && account.held === 0) return [account, request];
      if (!next || account.held < next[0].held) next = [account, request];
    }
    // The next in turn is not passed over for a smaller request, or a large one might wait for ever.
    return next && fits(this.#held, next[1].amount, this.#capacity) ? next : undefined;
  }
}

function fits(held: number, amount: number, limit: number): boolean {
  return held === 0 || held + amount <= limit;
}
