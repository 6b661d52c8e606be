import { parseJson } from "#sdk/json-parse";
import { brokerError } from "../errors.js";
import { parseExact, stringifyExact } from "../json/exact.js";
import { fromPointer, isObject, type JsonObject, setOwn, toPointer, valueAt } from "../json/values.js";
import { spend } from "../step-budget.js";
import { withLiterals } from "./literals.js";
import { itemsCompiler, type Source } from "./validator.js";

type Path = readonly string[];

/** A subschema, and where it lies. */
interface Subschema {
  readonly path: Path;
  readonly schema: JsonObject;
}

/** What one subschema says about the defaults within a value. */
interface Plan {
  readonly defaults: { readonly key: string; readonly json: string }[];
  readonly properties: Map<string, Subschema>;
  readonly otherProperties: Subschema | undefined;
  readonly firstItems: (Subschema | undefined)[];
  readonly otherItems: Subschema | undefined;
}

interface Progress {
  addedLength: number;
  /** The defaults that are being filled in themselves. One that holds itself would never end. */
  readonly within: object[];
}

/** Without a bound, a list of many empty objects would multiply a default into gigabytes. */
const MAX_ADDED_LENGTH = 16 * 1024 * 1024;

/**
 * Fills in the defaults of missing properties. Ajv's own way rounds their numbers, skips those behind a
 * `$ref`, and fills in ones that break their schema.
 */
export class Defaults {
  readonly #source: Source;
  readonly #root: unknown;
  readonly #plans = new Map<JsonObject, Plan>();
  readonly #expansions = new Map<JsonObject, Plan[]>();
  readonly #verdicts = new Map<JsonObject, boolean>();
  #compileItems: ReturnType<typeof itemsCompiler> | undefined;

  constructor(source: Source, schemaJson: string) {
    this.#source = source;
    this.#root = parseExact(schemaJson);
  }

  /** Changes a value from `parseExact` in place, and says whether anything was missing. */
  fill(value: unknown): boolean {
    const progress: Progress = { addedLength: 0, within: [] };
    this.#fill(value, [this.#subschemaAt([])], progress);
    return progress.addedLength > 0;
  }

  #fill(value: unknown, subschemas: (Subschema | undefined)[], progress: Progress): void {
    const plans = this.#plansFor(subschemas);
    if (plans.length === 0) return;
    spend(plans.length * (4 + (Array.isArray(value) ? value.length : 0)));
    if (isObject(value)) this.#fillObject(value, plans, progress);
    if (!Array.isArray(value)) return;
    for (const [index, item] of value.entries()) {
      if (typeof item !== "object") continue;
      const itemSchemas = plans.map((plan) =>
        index < plan.firstItems.length ? plan.firstItems[index] : plan.otherItems,
      );
      this.#fill(item, itemSchemas, progress);
    }
  }

  #fillObject(object: JsonObject, plans: Plan[], progress: Progress): void {
    const descend = (key: string): void => {
      spend(plans.length);
      if (typeof object[key] !== "object") return;
      this.#fill(
        object[key],
        plans.map((plan) => plan.properties.get(key) ?? plan.otherProperties),
        progress,
      );
    };
    Object.keys(object).forEach(descend);
    for (const plan of plans) {
      spend(plan.defaults.length * (1 + progress.within.length));
      for (const entry of plan.defaults) {
        if (Object.hasOwn(object, entry.key) || progress.within.includes(entry)) continue;
        progress.addedLength += entry.key.length + entry.json.length;
        if (progress.addedLength > MAX_ADDED_LENGTH) {
          throw brokerError("DEFAULTS_TOO_LARGE", "the schema's defaults would add more than 16 MiB");
        }
        setOwn(object, entry.key, parseExact(entry.json));
        progress.within.push(entry);
        descend(entry.key);
        progress.within.pop();
      }
    }
  }

  /** Returns each plan once, however many paths lead to it, so that no value is walked twice. */
  #plansFor(subschemas: (Subschema | undefined)[]): Plan[] {
    if (subschemas.length > 1)
      return [...new Set(subschemas.flatMap((subschema) => this.#plansFor([subschema])))];
    const [subschema] = subschemas;
    if (!subschema) return [];
    return memoize(this.#expansions, subschema.schema, () =>
      this.#expand(subschema).map((part) => memoize(this.#plans, part.schema, () => this.#plan(part))),
    );
  }

  #plan(subschema: Subschema): Plan {
    const { path, schema } = subschema;
    const properties = new Map<string, Subschema>();
    const defaults: Plan["defaults"] = [];
    for (const key of Object.keys(schema.properties ?? {})) {
      const property = this.#subschemaAt([...path, "properties", key]) ?? { path: [], schema: {} };
      properties.set(key, property);
      const holder = this.#expand(property).find((part) => "default" in part.schema);
      const json = holder && stringifyExact(holder.schema.default);
      if (json && memoize(this.#verdicts, property.schema, () => this.#fits(json, property)))
        defaults.push({ key, json });
    }
    const isTuple = Array.isArray(schema.items);
    return {
      defaults,
      properties,
      otherProperties: schema.patternProperties
        ? undefined
        : this.#subschemaAt([...path, "additionalProperties"]),
      firstItems: this.#subschemasIn(subschema, isTuple ? "items" : "prefixItems"),
      otherItems: this.#subschemaAt([...path, isTuple ? "additionalItems" : "items"]),
    };
  }

  /** The subschema and those that surely apply with it: by `$ref`, by `allOf`, or as "this or null". */
  #expand(subschema: Subschema | undefined, found: Subschema[] = []): Subschema[] {
    spend(40 + found.length);
    if (!subschema || found.some(({ schema }) => schema === subschema.schema)) return found;
    found.push(subschema);
    const choices = ["anyOf", "oneOf"]
      .map((keyword) =>
        this.#subschemasIn(subschema, keyword).filter((choice) => choice?.schema.type !== "null"),
      )
      .filter((notNull) => notNull.length === 1);
    for (const part of [
      this.#target(subschema),
      ...this.#subschemasIn(subschema, "allOf"),
      ...choices.flat(),
    ]) {
      this.#expand(part, found);
    }
    return found;
  }

  /** Where a `$ref` that is a JSON Pointer leads, from the nearest schema around it that has an `$id`. */
  #target({ path, schema: { $ref } }: Subschema): Subschema | undefined {
    if (typeof $ref !== "string" || !/^#(\/|$)/.test($ref)) return undefined;
    const base = [...path];
    const hasId = (id: unknown): boolean => typeof id === "string" && !id.startsWith("#");
    while (base.length > 0 && !hasId(valueAt(this.#root, [...base, "$id"]))) base.pop();
    return this.#subschemaAt([...base, ...fromPointer(decodeURIComponent($ref))]);
  }

  #fits(json: string, { path }: Subschema): boolean {
    const itemsFragment = toPointer(path).split("/").map(encodeURIComponent).join("/");
    // The value is wrapped in a list, because a number's exact digits are kept by its parent and key.
    const listed = `[${json}]`;
    // The whole schema is compiled once for all its defaults, but a compiler that was cut short is not used again.
    const compile = this.#compileItems ?? itemsCompiler(this.#source);
    this.#compileItems = undefined;
    const validate = compile(itemsFragment);
    this.#compileItems = compile;
    return !validate(withLiterals(listed, parseJson(listed)));
  }

  #subschemasIn({ path, schema }: Subschema, keyword: string): (Subschema | undefined)[] {
    const list = schema[keyword];
    return Array.isArray(list)
      ? list.map((_, index) => this.#subschemaAt([...path, keyword, String(index)]))
      : [];
  }

  #subschemaAt(path: Path): Subschema | undefined {
    const schema = valueAt(this.#root, path);
    return isObject(schema) ? { path, schema } : undefined;
  }
}

function memoize<T>(cache: Map<JsonObject, T>, schema: JsonObject, make: () => T): T {
  let value = cache.get(schema);
  if (value === undefined) {
    value = make();
    cache.set(schema, value);
  }
  return value;
}
