import type { TenonError } from "#sdk/errors";
import type { Rate } from "../../base/config/config-schema.js";
import { brokerError } from "../../base/errors.js";
import type { Principal } from "./principal.js";

/** A token bucket for each principal that has a rate. A refused request costs nothing. */
export class RateLimits {
  readonly #rates: ReadonlyMap<string, Rate>;
  readonly #now: () => number;
  /** Only the operator can make up a principal, so this needs no bound of its own. */
  readonly #buckets = new Map<string, { left: number; at: number }>();

  constructor(rates: ReadonlyMap<string, Rate>, now = (): number => performance.now()) {
    this.#rates = rates;
    this.#now = now;
  }

  /** Counts one request, or throws how long to wait. */
  spend({ id, kind }: Principal): void {
    if (this.#rates.size === 0) return;
    const rate = this.#rates.get(id) ?? this.#rates.get(`${kind}:*`);
    if (!rate) return;
    const now = this.#now();
    let bucket = this.#buckets.get(id);
    if (!bucket) {
      bucket = { left: rate.burst, at: now };
      this.#buckets.set(id, bucket);
    }
    bucket.left = Math.min(rate.burst, bucket.left + ((now - bucket.at) * rate.perSecond) / 1000);
    bucket.at = now;
    if (bucket.left < 1) throw tooFast(id, rate, Math.ceil(((1 - bucket.left) * 1000) / rate.perSecond));
    bucket.left -= 1;
  }
}

function tooFast(id: string, { perSecond, burst }: Rate, waitMs: number): TenonError {
  return brokerError(
    "RATE_LIMITED",
    `${id} is over its limit of ${perSecond} a second, ${burst} at once (rate_limits). Try again in ${waitMs} ms`,
    { detailsJson: JSON.stringify({ retry_after_ms: waitMs }) },
  );
}
