import { createHash } from "node:crypto";
import { _, type CodeKeywordDefinition, type KeywordCxt } from "ajv";
import { compareDecimals, isMultiple, toDecimal } from "../json/decimal.js";
import { canonical, type Key, type Literals } from "./literals.js";

/** The `this` of a validation. */
export interface Context {
  readonly literals?: Literals | undefined;
}

/** Says what is wrong with the value at `holder[key]`, or nothing. */
type Test<T> = (value: T, literals: Literals | undefined, holder: object, key: Key) => string | undefined;

const MAX_CHOICES_SHOWN = 30;
/** V8 hashes a string of over 16,383 characters by its length alone, which makes a Map quadratic. */
const MAX_HASHED_LENGTH = 16_000;

/**
 * Replacements for Ajv's keywords that compare values. Its own see only doubles, find that 0.07 is no
 * multiple of 0.01, and take quadratic time over uniqueItems.
 */
export function exactKeywords(schemaLiterals: Literals | undefined): CodeKeywordDefinition[] {
  const literalOf = ({ parentSchema, keyword }: KeywordCxt): string | undefined =>
    schemaLiterals?.get(parentSchema)?.get(keyword);

  const bound = (name: string, relation: string, holds: (order: number) => boolean): CodeKeywordDefinition =>
    keyword<number>(name, "number", (site) => {
      const limitText = literalOf(site) ?? String(site.schema);
      const limit = Number(limitText);
      const exactLimit = toDecimal(limitText);
      const fault = `must be ${relation} ${limitText}`;
      return (value, literals, holder, key) => {
        const text = literals?.get(holder)?.get(key);
        // Rounding keeps the order of numbers, so only a tie needs their digits.
        let order = (text === undefined ? value : Number(text)) - limit;
        if (!order) order = compareDecimals(toDecimal(text ?? String(value)), exactLimit);
        return holds(order) ? undefined : fault;
      };
    });

  const choice = (holder: object, keys: Key[], lead: string): Test<unknown> => {
    const choices = keys.map((key) => {
      const value: unknown = Reflect.get(holder, key);
      const shown = schemaLiterals?.get(holder)?.get(key) ?? JSON.stringify(value);
      return { value, shown, form: canonical(value, schemaLiterals, holder, key) };
    });
    const strings = new Set(choices.map(({ value }) => value).filter((value) => typeof value === "string"));
    const forms = new Set(choices.map(({ form }) => form));
    const takesContainers = choices.some(({ form }) => /^[[{]/.test(form));
    const shown = choices.slice(0, MAX_CHOICES_SHOWN).map(({ shown }) => shown);
    const more = choices.length > shown.length ? ` and ${choices.length - shown.length} more` : "";
    const fault = `${lead} ${shown.join(", ")}${more}`;
    return (value, literals, parent, key) => {
      if (typeof value === "string") return strings.has(value) ? undefined : fault;
      if (typeof value === "object" && value !== null && !takesContainers) return fault;
      return forms.has(canonical(value, literals, parent, key)) ? undefined : fault;
    };
  };

  return [
    bound("minimum", ">=", (order) => order >= 0),
    bound("maximum", "<=", (order) => order <= 0),
    bound("exclusiveMinimum", ">", (order) => order > 0),
    bound("exclusiveMaximum", "<", (order) => order < 0),
    keyword<number>("multipleOf", "number", (site) => {
      const stepText = literalOf(site) ?? String(site.schema);
      const step = toDecimal(stepText);
      return (value, literals, holder, key) =>
        isMultiple(toDecimal(literals?.get(holder)?.get(key) ?? String(value)), step)
          ? undefined
          : `must be a multiple of ${stepText}`;
    }),
    keyword("const", undefined, ({ parentSchema }) => choice(parentSchema, ["const"], "must be")),
    keyword("enum", undefined, ({ schema }) => choice(schema, [...schema.keys()], "must be one of")),
    keyword<unknown[]>("uniqueItems", "array", ({ schema }) => (schema ? findRepeat : () => undefined)),
  ];
}

function findRepeat(items: unknown[], literals: Literals | undefined): string | undefined {
  if (items.length < 2) return undefined;
  const seen = new Map<string, number>();
  for (const [index, item] of items.entries()) {
    const form = canonical(item, literals, items, index);
    const hashed =
      form.length > MAX_HASHED_LENGTH ? createHash("sha256").update(form).digest("base64") : form;
    const first = seen.get(hashed);
    if (first !== undefined) return `must not repeat an item, but items ${first} and ${index} are equal`;
    seen.set(hashed, index);
  }
  return undefined;
}

function keyword<T>(
  name: string,
  type: "number" | "array" | undefined,
  prepare: (site: KeywordCxt) => Test<T>,
): CodeKeywordDefinition {
  return {
    keyword: name,
    ...(type && { type }),
    error: { message: ({ params }) => _`${params.fault}` },
    code(site) {
      const { gen, data, it } = site;
      const test = gen.scopeValue("keyword", { ref: prepare(site) });
      const fault = gen.const(
        "fault",
        _`${test}(${data}, this.literals, ${it.parentData}, ${it.parentDataProperty})`,
      );
      site.setParams({ fault });
      site.fail(_`${fault} !== undefined`);
    },
  };
}
