import { isDeepStrictEqual } from "node:util";
import RandExp from "randexp";
import { parseExact, stringifyExact } from "../../base/json/exact.js";
import { isObject, type JsonObject, listOf } from "../../base/json/values.js";
import { compileBlocking } from "../../base/schemas/blocking.js";
import { withoutOldForms } from "../../base/schemas/old-forms.js";
import { describeViolations } from "../../base/schemas/schema.js";
import { assignKeyValues, parseKeyValues } from "../input/key-values.js";
import { declaredTypes, itemSchema, member, resolveRef, SchemaView } from "../input/schema.js";
import { oneLine, printableJson } from "../terminal/output.js";

interface ExampleCall {
  /** For a POSIX shell. */
  readonly commandLine: string;
  /** Where the schema asks for more than could be made up. Empty if the call is valid. */
  readonly faults: string;
}

export function exampleCall(toolId: string, schemaJson: string): ExampleCall {
  const input = exampleValue(parseExact(withoutOldForms(schemaJson || "{}")));
  const inputJson = stringifyExact(input);
  const args = asKeyValues(input, SchemaView.parse(schemaJson)) ?? ["--input", printableJson(inputJson)];
  const checked = compileBlocking(schemaJson).check(inputJson, { maxDepth: Infinity, fillDefaults: true });
  return {
    commandLine: ["tenon", "call", toolId, ...args].map(quoted).join(" "),
    faults: typeof checked === "string" ? "" : describeViolations(checked),
  };
}

/** The key=value arguments that `tenon call` would read as exactly this input, if there are any. */
function asKeyValues(input: unknown, schema: SchemaView): string[] | undefined {
  if (!isObject(input)) return undefined;
  const args = Object.entries(input).flatMap(([key, value]) => spell(key, value));
  if (args.some((arg) => !/^\w/.test(arg) || arg !== oneLine(arg))) return undefined;
  try {
    const read = assignKeyValues({}, parseKeyValues(args), schema);
    return isDeepStrictEqual(read, input) ? args : undefined;
  } catch {
    return undefined;
  }
}

function spell(key: string, value: unknown): string[] {
  if (isObject(value) && Object.keys(value).length > 0) {
    return Object.entries(value).flatMap(([inner, member]) => spell(`${key}.${inner}`, member));
  }
  const texts = Array.isArray(value) && value.length > 0 ? value : [value];
  return texts.map((item) => `${key}=${typeof item === "string" ? item : stringifyExact(item)}`);
}

function quoted(word: string): string {
  return /^[\w.,:/@%+=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** Ends a schema that requires itself, or asks for more than anyone would read. */
const MAX_VALUES = 200;

/** A small value that fits the schema as far as its common keywords go: only what is required. */
function exampleValue(root: unknown): unknown {
  let budget = MAX_VALUES;

  /** `variant` counts the items of an array, which may have to differ. */
  function build(schema: unknown, variant: number): unknown {
    if (budget-- <= 0) return null;
    const flat = flatten(root, schema);
    if ("const" in flat) return flat.const;
    const given = [...listOf(flat.examples), flat.default ?? [], ...listOf(flat.enum)];
    const suggested = given.filter((value) => value !== null && !(Array.isArray(value) && !value.length));
    if (variant < suggested.length) return suggested[variant];
    const types = declaredTypes(flat);
    switch (types.find((type) => type !== "null") ?? types[0] ?? (schema === root ? "object" : "string")) {
      case "object":
        return buildObject(flat, variant);
      case "array":
        return buildArray(flat);
      case "integer":
        return exampleNumber({ multipleOf: 1, ...flat }, variant);
      case "number":
        return exampleNumber(flat, variant);
      case "boolean":
        return variant === 0;
      case "null":
        return null;
      default:
        return exampleString(flat, variant);
    }
  }

  function buildObject(schema: JsonObject, variant: number): JsonObject {
    const keys = new Set(listOf(schema.required).map(String));
    for (const key of Object.keys(isObject(schema.properties) ? schema.properties : {})) {
      if (keys.size < Number(schema.minProperties ?? 0)) keys.add(key);
    }
    for (const key of keys) {
      const dependents = member(schema.dependentRequired ?? schema.dependencies, key);
      for (const dependent of listOf(dependents)) keys.add(String(dependent));
    }
    const schemaOf = (key: string): unknown => member(schema.properties, key) ?? schema.additionalProperties;
    return Object.fromEntries([...keys].map((key) => [key, build(schemaOf(key), variant)]));
  }

  function buildArray(schema: JsonObject): unknown[] {
    // One item shows what a list holds, but a list of its own kind would never end.
    const shown = member(schema.items, "$ref") ? 0 : listOf(schema.prefixItems ?? schema.items).length || 1;
    const wanted = Math.max(shown, Number(schema.minItems ?? 0));
    const length = Math.min(wanted, Number(schema.maxItems ?? wanted), MAX_VALUES);
    return Array.from({ length }, (_, index) =>
      build(itemSchema(schema, index) ?? schema.contains, schema.uniqueItems ? index : 0),
    );
  }

  return build(root, 0);
}

/** One schema out of a schema, what it refers to, all of its `allOf` and one of its alternatives. */
function flatten(root: unknown, schema: unknown): JsonObject {
  const subschemas = new Set([schema].filter(isObject));
  for (const subschema of subschemas) {
    const chosen = [subschema.anyOf, subschema.oneOf].map((options) =>
      listOf(options).find((option) => member(option, "type") !== "null"),
    );
    for (const next of [resolveRef(root, subschema.$ref), ...listOf(subschema.allOf), ...chosen]) {
      if (isObject(next)) subschemas.add(next);
    }
  }
  const all = [...subschemas];
  const properties = new Map<string, { allOf: unknown[] }>();
  for (const subschema of all) {
    for (const [key, property] of Object.entries(
      isObject(subschema.properties) ? subschema.properties : {},
    )) {
      properties.set(key, { allOf: [...(properties.get(key)?.allOf ?? []), property] });
    }
  }
  return {
    ...Object.fromEntries(all.toReversed().flatMap(Object.entries)),
    ...(properties.size > 0 && { properties: Object.fromEntries(properties) }),
    required: all.flatMap((subschema) => listOf(subschema.required)),
  };
}

const FORMATS: ReadonlyMap<unknown, string> = new Map([
  ["date", "2030-01-31"],
  ["time", "12:00:00Z"],
  ["date-time", "2030-01-31T12:00:00Z"],
  ["duration", "PT1H"],
  ["email", "name@example.com"],
  ["hostname", "example.com"],
  ["ipv4", "192.0.2.1"],
  ["ipv6", "2001:db8::1"],
  ["uri", "https://example.com/"],
  ["url", "https://example.com/"],
  ["uuid", "00000000-0000-4000-8000-000000000000"],
  ["json-pointer", "/text"],
]);

const MAX_LENGTH = 1000;

function exampleString(schema: JsonObject, variant: number): string {
  const minLength = Math.min(Number(schema.minLength ?? 0), MAX_LENGTH);
  const plain = `${variant || ""}text`;
  const isBytes = schema.contentEncoding === "base64" || schema.format === "byte";
  const word = FORMATS.get(schema.format) ?? (isBytes ? btoa(plain) : plain);
  const text = word.padEnd(minLength, "x").slice(0, Number(schema.maxLength ?? MAX_LENGTH));
  if (typeof schema.pattern !== "string") return text;
  try {
    const pattern = new RegExp(schema.pattern, "u");
    return pattern.test(text) ? text : textMatching(pattern, minLength, variant);
  } catch {
    // The pattern has syntax that the generator lacks. The example is then shown as one to complete.
    return text;
  }
}

/** The same text every time: the first of each choice, repeated until it is long enough. */
function textMatching(pattern: RegExp, minLength: number, variant: number): string {
  const generator = new RandExp(pattern);
  let text = "";
  for (let extra = variant; extra <= variant + minLength + 1; extra++) {
    generator.randInt = (least, most) => Math.min(least + extra, most);
    text = generator.gen();
    if (text.length >= Math.max(minLength, 1)) break;
  }
  return text;
}

function exampleNumber(schema: JsonObject, variant: number): number {
  const bound = (keyword: string, absent: number): number => Number(schema[keyword] ?? absent);
  const [minimum, above] = [bound("minimum", -Infinity), bound("exclusiveMinimum", -Infinity)];
  const [maximum, below] = [bound("maximum", Infinity), bound("exclusiveMaximum", Infinity)];
  const [low, high] = [Math.max(minimum, above), Math.min(maximum, below)];
  const step = bound("multipleOf", 1);
  const [first, last] = [Math.ceil(low / step), Math.floor(high / step)];
  const candidates = [1 + variant, first + variant, first + variant + 1, last - variant, last - variant - 1]
    .map((multiple) => multiple * step)
    .filter((value) => Number.isFinite(value) && value >= minimum && value <= maximum);
  return candidates.find((value) => value > above && value < below) ?? (low + high) / 2;
}
