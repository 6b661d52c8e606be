import { expect } from "vitest";

/** Replaces each `$name` or `$name.field` with its value, each `{$repeat: [text, times]}` with that text, and each `{$bytes: text}` with its UTF-8. */
export function fill(template, variables: object) {
  if (typeof template === "string" && /^\$[\w.]+$/.test(template)) {
    const path = template.slice(1).split(".");
    expect(variables).toHaveProperty(path);
    return path.reduce((value, key) => value[key], variables);
  }
  if (Array.isArray(template)) return template.map((item) => fill(item, variables));
  if (template?.constructor !== Object) return template;
  if (template.$repeat) return template.$repeat[0].repeat(template.$repeat[1]);
  if ("$bytes" in template) return Buffer.from(fill(template.$bytes, variables));
  return Object.fromEntries(Object.entries(template).map(([key, value]) => [key, fill(value, variables)]));
}

const OPERATORS = {
  $exactly: (actual, value, where) => expect(actual, where).toEqual(value),
  $matches: (actual, pattern, where) => expect(actual, where).toMatch(new RegExp(pattern, "s")),
  $between(actual, [least, most], where) {
    expect(actual, where).toBeGreaterThanOrEqual(least);
    expect(actual, where).toBeLessThanOrEqual(most);
  },
  $includes(actual, pattern, where) {
    const found = actual?.some((item) => fits(item, pattern));
    expect(found, `${where} has ${JSON.stringify(pattern)} among ${JSON.stringify(actual)}`).toBe(true);
  },
  $last: (actual, pattern, where) => match(actual?.at(-1), pattern, `${where}[last]`),
  $not: (actual, pattern, where) =>
    expect(fits(actual, pattern), `${where} is not ${JSON.stringify(pattern)}`).toBe(false),
};

/** An object may have further keys, a list has exactly these items, and null stands for absent too. */
export function match(actual, pattern, where: string) {
  if (Array.isArray(pattern)) {
    expect(actual, where).toHaveLength(pattern.length);
    for (const [index, item] of pattern.entries()) match(actual[index], item, `${where}[${index}]`);
  } else if (pattern?.constructor === Object) {
    for (const [key, part] of Object.entries(pattern)) {
      if (Object.hasOwn(OPERATORS, key)) OPERATORS[key](actual, part, where);
      else {
        expect(actual, where).toBeInstanceOf(Object);
        match(actual[key], part, `${where}.${key}`);
      }
    }
  } else if (pattern?.length > 1000) {
    // Showing how megabytes differ would take minutes.
    expect(actual === pattern, `${where} is the long text`).toBe(true);
  } else expect(actual ?? null, where).toBe(pattern);
}

function fits(actual, pattern) {
  try {
    match(actual, pattern, "");
    return true;
  } catch {
    return false;
  }
}
