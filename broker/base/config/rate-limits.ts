export interface Rate {
  readonly perSecond: number;
  /** How many requests may come at once, after a rest. */
  readonly burst: number;
}

/** By principal, or by `client:*` or `plugin:*` for each of that kind that is not named. */
export type RateLimitsSection = Record<string, { per_second: number; burst?: number }>;

export const RATE_LIMITS_SCHEMA = {
  type: "object",
  propertyNames: { type: "string", format: "principal-pattern" },
  additionalProperties: {
    type: "object",
    additionalProperties: false,
    required: ["per_second"],
    properties: {
      per_second: { type: "number", minimum: 0.00001, maximum: 1e9 },
      burst: { type: "integer", minimum: 1, maximum: 1e9 },
    },
  },
};

export function resolveRateLimits(section: RateLimitsSection = {}): Map<string, Rate> {
  return new Map(
    Object.entries(section).map(([key, { per_second, burst }]) => [
      key,
      { perSecond: per_second, burst: burst ?? Math.ceil(per_second) },
    ]),
  );
}
