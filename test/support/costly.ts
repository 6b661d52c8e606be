const LEVELS = 40;

/** It has 3 KB, and checking any value against it takes 2^40 steps. */
export const DOUBLING_SCHEMA = {
  $ref: "#/definitions/d0",
  definitions: Object.fromEntries(
    Array.from({ length: LEVELS + 1 }, (_, level) => {
      const next = { $ref: `#/definitions/d${level + 1}` };
      return [`d${level}`, level < LEVELS ? { allOf: [next, next] } : { type: "object" }];
    }),
  ),
};

export function wideSchema(count: number) {
  const properties = Array.from({ length: count }, (_, index) => [`p${index}`, { type: "string" }]);
  return { type: "object", properties: Object.fromEntries(properties) };
}

/** An object with too many keys to be parsed on the event loop. */
export function manyKeys(count = 30_000) {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`k${index}`, index]));
}
