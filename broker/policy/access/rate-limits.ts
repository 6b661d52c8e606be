import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { TenonError } from "#sdk/errors";
import type { Rate } from "../../base/config/config-schema.js";
import { brokerError } from "../../base/errors.js";
import { Sequence, unlessAborted } from "../../base/waiting.js";

/**
 * Two token buckets that refill together. Paced work draws on one only, so that a workflow which uses up
 * the whole rate does not keep its owner from asking about it or cancelling it.
 */
interface Buckets {
  readonly rate: Rate;
  /** What is left after the principal's requests. */
  requests: number;
  /** What is left after those and its paced work. Requests can take it below zero. */
  all: number;
  refilledAt: number;
  readonly paced: Sequence;
}

/** A slow rate can ask for a longer wait than a timer allows. */
const MAX_SLEEP_MS = 60_000;

/** Limits how fast each principal that has a rate may ask. A refused request costs nothing. */
export class RateLimits {
  readonly #rates: ReadonlyMap<string, Rate>;
  readonly #now: () => number;
  /** Only the operator can make up a principal, so this needs no bound of its own. */
  readonly #buckets = new Map<string, Buckets>();

  constructor(rates: ReadonlyMap<string, Rate>, now = (): number => performance.now()) {
    this.#rates = rates;
    this.#now = now;
  }

  /** Call it once the rates have changed. A principal whose rate has not keeps what it has left. */
  refresh(): void {
    for (const [id, { rate }] of this.#buckets)
      if (!isDeepStrictEqual(rate, this.#rateOf(id))) this.#buckets.delete(id);
  }

  /** Counts one request, or throws how long to wait. */
  spend(principalId: string): void {
    const buckets = this.#bucketsOf(principalId);
    if (!buckets) return;
    this.#refill(buckets);
    if (buckets.requests < 1)
      throw tooFast(principalId, buckets.rate, waitMs(buckets.requests, buckets.rate));
    buckets.requests -= 1;
    buckets.all -= 1;
  }

  /** Counts one piece of work once the rate allows it, in the order of asking. Without a rate there is no wait. */
  pace(principalId: string, signal: AbortSignal): Promise<void> | undefined {
    const buckets = this.#bucketsOf(principalId);
    const turn = buckets?.paced.run(async () => {
      signal.throwIfAborted();
      for (this.#refill(buckets); buckets.all < 1; this.#refill(buckets))
        await sleep(Math.min(waitMs(buckets.all, buckets.rate), MAX_SLEEP_MS), undefined, { signal });
      buckets.all -= 1;
    });
    return turn && unlessAborted(signal, turn);
  }

  #bucketsOf(principalId: string): Buckets | undefined {
    if (this.#rates.size === 0) return undefined;
    const known = this.#buckets.get(principalId);
    if (known) return known;
    const rate = this.#rateOf(principalId);
    if (!rate) return undefined;
    const { burst } = rate;
    const buckets = { rate, requests: burst, all: burst, refilledAt: this.#now(), paced: new Sequence() };
    this.#buckets.set(principalId, buckets);
    return buckets;
  }

  #rateOf(principalId: string): Rate | undefined {
    return this.#rates.get(principalId) ?? this.#rates.get(principalId.replace(/:.*/, ":*"));
  }

  #refill(buckets: Buckets): void {
    const { burst, perSecond } = buckets.rate;
    const now = this.#now();
    const gained = ((now - buckets.refilledAt) * perSecond) / 1000;
    buckets.requests = Math.min(burst, buckets.requests + gained);
    buckets.all = Math.min(burst, buckets.all + gained);
    buckets.refilledAt = now;
  }
}

function waitMs(left: number, { perSecond }: Rate): number {
  return Math.ceil(((1 - left) * 1000) / perSecond);
}

function tooFast(id: string, { perSecond, burst }: Rate, waitMs: number): TenonError {
  return brokerError(
    "RATE_LIMITED",
    `${id} is over its limit of ${perSecond} a second, ${burst} at once (rate_limits). Try again in ${waitMs} ms`,
    { detailsJson: JSON.stringify({ retry_after_ms: waitMs }) },
  );
}
