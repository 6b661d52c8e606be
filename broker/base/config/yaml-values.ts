import { type Document, isScalar, visit } from "yaml";
import { exactNumber } from "../json/exact.js";
import { isObject, valueAt } from "../json/values.js";

/** A number or boolean, kept with its text until the schema says which of the two is wanted. */
class TypedScalar {
  constructor(
    readonly value: number | bigint | boolean,
    readonly text: string,
  ) {}
}

/** Returns the document's data, with each scalar read as the type that the schema wants. */
export function valuesOf(document: Document, schema: object): unknown {
  const copy = document.clone();
  visit(copy, {
    Pair(_, { key }) {
      if (isScalar(key)) key.value = key.source ?? key.value;
    },
    Scalar(_, node) {
      const { value, source } = node;
      if (typeof value === "number" || typeof value === "bigint" || typeof value === "boolean") {
        node.value = new TypedScalar(value, source ?? String(value));
      }
    },
  });
  return coerce(copy.toJS() ?? {}, schema);
}

function coerce(value: unknown, schema: unknown): unknown {
  const forms = formsOf(schema);
  const find = (...path: string[]): unknown => forms.map((form) => valueAt(form, path)).find(isObject);
  if (value instanceof TypedScalar) return coerceScalar(value, typesOf(schema));
  if (Array.isArray(value)) return value.map((item) => coerce(item, find("items")));
  if (!isObject(value)) return value;
  const entries = Object.entries(value).flatMap(([key, member]) => {
    const memberSchema = find("properties", key) ?? find("additionalProperties");
    const types = typesOf(memberSchema);
    const isEmptySection = member === null && types.length > 0 && !types.includes("null");
    return isEmptySection ? [] : [[key, coerce(member, memberSchema)]];
  });
  return Object.fromEntries(entries);
}

function coerceScalar({ value, text }: TypedScalar, types: unknown[]): unknown {
  const fitting = typeof value === "boolean" ? ["boolean"] : ["number", "integer"];
  if (fitting.some((type) => types.includes(type))) return typeof value === "bigint" ? Number(value) : value;
  if (types.includes("string")) return text;
  if (typeof value === "boolean") return value;
  if (types.length > 0) return Number(value);
  if (typeof value === "bigint") return exactNumber(text === "-0" ? text : String(value));
  // YAML also allows +1.5, 01.5, .5 and 1., which JSON does not. JSON has no .inf or .nan at all.
  if (!/\d/.test(text)) return text;
  return exactNumber(
    text.replace(/^\+?(-?)0*(\d*)/, (_, sign, whole) => sign + (whole || "0")).replace(/\.(?!\d)/, ""),
  );
}

/** The schema and each of its alternatives. */
function formsOf(schema: unknown): unknown[] {
  if (!isObject(schema)) return [];
  return [schema, ...[schema.anyOf, schema.oneOf, schema.allOf].flat().flatMap(formsOf)];
}

function typesOf(schema: unknown): unknown[] {
  return formsOf(schema).flatMap((form) => {
    const choices = valueAt(form, ["enum"]);
    return valueAt(form, ["type"]) ?? (Array.isArray(choices) ? choices.map((choice) => typeof choice) : []);
  });
}
