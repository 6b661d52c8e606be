import { whenAborted } from "./waiting.js";

interface Account {
  held: number;
  /** In the order of asking. */
  readonly waiting: Set<{ readonly amount: number; grant(): void }>;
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

  /** Resolves once the owner holds the amount. If the signal is aborted first, it rejects and holds nothing. */
  async acquire(owner: string, amount: number, signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    const account = this.#accountOf(owner);
    let stopListening: (() => void) | undefined;
    await new Promise<void>((grant, reject) => {
      const request = { amount, grant };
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
    const held = this.#accounts.get(owner)?.held ?? 0;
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
    while (this.#waiting.size > 0) {
      let next: Account | undefined;
      for (const account of this.#waiting) {
        const [first] = account.waiting;
        if (
          first &&
          fits(account.held, first.amount, this.#maxPerOwner) &&
          account.held < (next?.held ?? Infinity)
        )
          next = account;
      }
      const [request] = next?.waiting ?? [];
      // The next in turn is not passed over for a smaller request, or a large one might wait for ever.
      if (!next || !request || !fits(this.#held, request.amount, this.#capacity)) return;
      next.waiting.delete(request);
      this.#waiting.delete(next);
      if (next.waiting.size > 0) this.#waiting.add(next);
      next.held += request.amount;
      this.#held += request.amount;
      request.grant();
    }
  }
}

function fits(held: number, amount: number, limit: number): boolean {
  return held === 0 || held + amount <= limit;
}
