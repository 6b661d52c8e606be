// Makes of a tool's schema one that a form can show. The daemon checks the input against the real one.
import type { RJSFSchema } from "@rjsf/utils";
import { fromPointer, isObject, type JsonObject, listOf } from "../../../broker/base/json/values.js";
import { jsonProblem, markedLiteral, parseMarked, stringifyJson } from "../text/json.js";

/** The labels of the values of `enum`, where they were the titles of a `oneOf`. */
export const CHOICE_LABELS = "x-choice-labels";

const HOLDS_VALUES = ["const", "default", "enum", "examples"];
const HOLDS_SCHEMAS = ["allOf", "anyOf", "oneOf", "items", "prefixItems", "if", "then", "else", "not"];
const HOLDS_NAMED_SCHEMAS = ["properties", "$defs", "definitions"];
/** Each would have the form library show a control of its own. */
const LEFT_OUT = ["patternProperties", "uniqueItems", "readOnly", "deprecated"];

/** Numbers that a double would change are marked strings in it, as they are in the form's data. */
export function formSchemaOf(schemaJson: string): RJSFSchema {
  return jsonProblem(schemaJson) ? {} : (simplify(parseMarked(schemaJson)) as RJSFSchema);
}

/** The form library takes a property such as `constructor` for the one that every object inherits. */
export function hasInheritedName(schema: unknown): boolean {
  if (typeof schema !== "object" || schema === null) return false;
  const { properties } = schema as JsonObject;
  if (isObject(properties) && Object.keys(properties).some((name) => name in Object.prototype)) return true;
  return Object.values(schema).some(hasInheritedName);
}

/** An input to begin with: the defaults of the schema's own properties. */
export function defaultsOf(schemaJson: string): string {
  const root = formSchemaOf(schemaJson) as JsonObject;
  const { properties } = dereferenced(root, root);
  const defaults = Object.entries(isObject(properties) ? properties : {})
    .map(([name, schema]) => [name, dereferenced(schema as JsonObject, root).default])
    .filter(([, value]) => value !== undefined && value !== null);
  return stringifyJson(Object.fromEntries(defaults), 2);
}

function dereferenced(schema: JsonObject, root: JsonObject): JsonObject {
  if (typeof schema.$ref !== "string") return schema;
  const target = fromPointer(schema.$ref).reduce<unknown>(
    (at, key) => (isObject(at) ? at[key] : undefined),
    root,
  );
  return isObject(target) ? { ...target, ...schema } : schema;
}

function simplify(given: unknown): JsonObject {
  if (!isObject(given)) return given === false ? { not: {} } : {};
  const schema = Object.fromEntries(
    Object.entries(given).flatMap(([keyword, value]) => {
      const isLeftOut = LEFT_OUT.includes(keyword) || (keyword === "additionalProperties" && value !== false);
      return isLeftOut || (value === "data-url" && keyword === "format")
        ? []
        : [[keyword, simplifyMember(keyword, value)]];
    }),
  );
  if (schema.prefixItems) schema.items = schema.prefixItems;
  if (schema.default === null) delete schema.default;
  if (Array.isArray(schema.type)) {
    const types = schema.type.filter((type) => type !== "null");
    if (types.length === 1) schema.type = types[0];
    else delete schema.type;
  }
  return simplifyUnion(simplifyUnion(schema, "anyOf"), "oneOf");
}

function simplifyMember(keyword: string, value: unknown): unknown {
  if (HOLDS_VALUES.includes(keyword)) return value;
  if (HOLDS_SCHEMAS.includes(keyword)) return Array.isArray(value) ? value.map(simplify) : simplify(value);
  if (HOLDS_NAMED_SCHEMAS.includes(keyword) && isObject(value)) {
    // A property is called by its own name, and not by that of the type that it refers to.
    const named = (name: string, each: unknown): JsonObject =>
      keyword === "properties" ? { title: name, ...simplify(each) } : simplify(each);
    return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, named(name, each)]));
  }
  const literal = markedLiteral(value);
  return literal === undefined ? value : Number(literal);
}

function simplifyUnion(schema: JsonObject, keyword: "anyOf" | "oneOf"): JsonObject {
  const { [keyword]: union, ...rest } = schema;
  if (!Array.isArray(union)) return schema;
  // An empty field stands for null.
  const options = (union as JsonObject[]).filter(({ type }) => type !== "null");
  if (options.length <= 1) return { ...options[0], ...rest };
  if (options.every((option) => "const" in option))
    return {
      ...rest,
      enum: options.map((option) => option.const),
      [CHOICE_LABELS]: options.map(({ title }) => title),
    };
  // Such options only constrain the fields that are there, as in "one of these two is required".
  if (
    (rest.properties || rest.type) &&
    !options.some((option) => option.properties || option.$ref || option.type)
  )
    return rest;
  return {
    ...rest,
    [keyword]: options.map((option, index) => ({ title: nameOfOption(option, index), ...option })),
  };
}

function nameOfOption({ $ref, properties, type, const: constant }: JsonObject, index: number): string {
  if (typeof $ref === "string" && $ref.includes("/")) return fromPointer($ref).at(-1) ?? $ref;
  if (constant !== undefined) return textOf(constant);
  if (!isObject(properties)) return typeof type === "string" ? type : `Option ${index + 1}`;
  const tags = Object.values(properties as Record<string, JsonObject>).flatMap((each) =>
    "const" in each ? [each.const] : listOf(each.enum).length === 1 ? listOf(each.enum) : [],
  );
  return tags.length > 0
    ? textOf(tags[0])
    : Object.keys(properties).slice(0, 3).join(", ") || `Option ${index + 1}`;
}

/** A value as a field shows it: a string without its quotes, and anything else as JSON. */
export function textOf(value: unknown): string {
  return typeof value === "string" ? (markedLiteral(value) ?? value) : stringifyJson(value);
}

export type Control = "choice" | "text" | "number" | "json" | "object" | "list" | "union";

/** A value that does not fit its schema, such as a workflow's expression, gets a control that can hold it. */
export function controlFor(schema: RJSFSchema, value: unknown): Control {
  const control = controlOfSchema(schema);
  if (value === undefined || value === null || control === "json") return control;
  const isNumber = typeof value === "number" || markedLiteral(value) !== undefined;
  const isText = typeof value === "string" && !isNumber;
  const options = (schema.oneOf ?? schema.anyOf ?? []) as RJSFSchema[];
  const fits = {
    choice: choicesOf(schema).some((choice) => stringifyJson(choice) === stringifyJson(value)),
    text: isText,
    number: isNumber || isText,
    object: isObject(value),
    list: Array.isArray(value),
    union: !isText || options.some(({ type }) => type === "string"),
  };
  return fits[control] ? control : "json";
}

function controlOfSchema(schema: RJSFSchema): Control {
  if (choicesOf(schema).length > 0) return "choice";
  if (schema.oneOf || schema.anyOf) return "union";
  if (schema.type === "string") return "text";
  if (schema.type === "number" || schema.type === "integer") return "number";
  if (schema.type === "array" && schema.items) return "list";
  return Object.keys(schema.properties ?? {}).length > 0 ? "object" : "json";
}

export function choicesOf(schema: RJSFSchema): unknown[] {
  if (schema.const !== undefined) return [schema.const];
  return Array.isArray(schema.enum) ? schema.enum : schema.type === "boolean" ? [true, false] : [];
}
