export const TEXT = { type: "string" } as const;
export const TEXTS = { type: "array", items: TEXT } as const;

export function text(description: string) {
  return { type: "string", minLength: 1, description } as const;
}

/** An input that refuses unknown keys, so that a misspelt one is not ignored. */
export function fields<const Properties extends object, const Required extends (keyof Properties & string)[]>(
  properties: Properties,
  required: Required,
) {
  return { type: "object", properties, required, additionalProperties: false } as const;
}

/** An output in which every key is present, but for those of `optional`. */
export function record<const Properties extends object, const Optional extends object = object>(
  properties: Properties,
  optional?: Optional,
) {
  const all = { ...properties, ...optional } as Properties & Optional;
  return { type: "object", properties: all, required: Object.keys(properties) as [] } as const;
}

export function listOf<const Items extends object>(items: Items) {
  return { type: "array", items } as const;
}
