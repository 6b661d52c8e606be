import { ExactNumber, parseExact } from "../json/exact.js";
import { isObject, type JsonObject, listOf } from "../json/values.js";
import { withoutOldForms } from "../schemas/old-forms.js";
import { References } from "../schemas/references.js";
import { upgrade } from "../schemas/upgrade.js";
import { objectOf } from "../schemas/walk.js";
import { spend } from "../step-budget.js";

/** A set of JSON types is a sum of these. */
export const TYPES = { null: 1, boolean: 2, integer: 4, number: 4 | 8, string: 16, array: 32, object: 64 };
const ANY_TYPE = 127;

/** What some schemas together say of one value. */
export interface Reading {
  /** The types that it may have. */
  readonly types: number;
  /** The subschemas that it has to fit, unless it is null. A union's branches are not among them. */
  readonly parts: readonly JsonObject[];
}

/** It is a count and not a time, so that every daemon gives up on the same schemas. */
const MAX_VISITS = 100_000;
const STEPS_PER_VISIT = 40;
const STEPS_PER_CHARACTER = 4;

export class TooComplex extends Error {}

/** Follows a schema's references and combinations. It may allow more than the schema does, and never less. */
export class SchemaReader {
  readonly root: JsonObject;
  readonly references: References;
  readonly #types = new Map<JsonObject, number>();
  #visits = 0;

  /** Undefined for a schema with a `$ref` or an `$id` that is no URL. */
  static of(schemaJson: string): SchemaReader | undefined {
    try {
      return new SchemaReader(schemaJson);
    } catch (error) {
      if (error instanceof TypeError || error instanceof URIError) return undefined;
      throw error;
    }
  }

  private constructor(schemaJson: string) {
    spend(schemaJson.length * STEPS_PER_CHARACTER);
    this.root = objectOf(parseExact(withoutOldForms(schemaJson.trim() || "{}")));
    this.references = new References(this.root);
    this.references.schemas.forEach(upgrade);
  }

  read(schemas: readonly unknown[]): Reading {
    const parts = new Set(schemas.filter(isObject));
    for (const part of parts) {
      const soleBranches = [part.anyOf, part.oneOf]
        .map((branches) => listOf(branches).filter((branch) => this.#typesOf(branch) & ~TYPES.null))
        .filter((branches) => branches.length === 1);
      for (const next of [this.references.targetOf(part), ...listOf(part.allOf), ...soleBranches.flat()]) {
        this.count();
        if (isObject(next)) parts.add(next);
      }
    }
    return { types: this.#typesOfAll(schemas), parts: [...parts] };
  }

  /** Throws once the schema has cost too much, as one can whose parts combine in many ways. */
  count(visits = 1): void {
    spend(visits * STEPS_PER_VISIT);
    this.#visits += visits;
    if (this.#visits > MAX_VISITS) throw new TooComplex();
  }

  #typesOfAll(schemas: readonly unknown[]): number {
    return schemas.reduce<number>((types, schema) => types & this.#typesOf(schema), ANY_TYPE);
  }

  #typesOf(schema: unknown): number {
    this.count();
    if (!isObject(schema)) return schema === false ? 0 : ANY_TYPE;
    const known = this.#types.get(schema);
    if (known !== undefined) return known;
    // A reference that leads back here adds nothing.
    this.#types.set(schema, ANY_TYPE);
    const types =
      anyOf(schema.type && [schema.type].flat(), (name) => TYPES[name as keyof typeof TYPES]) &
      anyOf(schema.enum, typeOf) &
      ("const" in schema ? typeOf(schema.const) : ANY_TYPE) &
      anyOf(schema.anyOf, (branch) => this.#typesOf(branch)) &
      anyOf(schema.oneOf, (branch) => this.#typesOf(branch)) &
      this.#typesOfAll([this.references.targetOf(schema), ...listOf(schema.allOf)]);
    this.#types.set(schema, types);
    return types;
  }
}

/** The values that the parts have for a keyword, the outermost first. */
export function valuesOf({ parts }: Pick<Reading, "parts">, keyword: string): unknown[] {
  return parts.map((part) => part[keyword]).filter((value) => value !== undefined);
}

function anyOf(choices: unknown, typesOf: (choice: unknown) => number): number {
  return Array.isArray(choices) ? choices.reduce((types, choice) => types | typesOf(choice), 0) : ANY_TYPE;
}

function typeOf(value: unknown): number {
  if (value === null) return TYPES.null;
  if (typeof value === "number" || value instanceof ExactNumber)
    return Number.isSafeInteger(Number(value)) ? TYPES.integer : TYPES.number;
  return Array.isArray(value) ? TYPES.array : TYPES[typeof value as "boolean" | "string" | "object"];
}
