import { isDeepStrictEqual } from "node:util";
import { isObject, type JsonObject, listOf } from "../../../base/json/values.js";
import type { References } from "../../../base/schemas/references.js";
import { objectOf } from "../../../base/schemas/walk.js";
import { spend } from "../../../base/step-budget.js";

/** A model API refuses the whole request when one tool's schema has one of these at its top. */
const REFUSED_AT_TOP = ["$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"];

/** An object's properties, each with the schemas that it may have. */
interface Shape {
  readonly properties: Map<string, Set<unknown>>;
  readonly required: Set<unknown>;
}

/** One plain object with the properties of all the root's parts. Its description tells the choices. */
export function flatten(root: JsonObject, references: References): JsonObject {
  if (!REFUSED_AT_TOP.some((keyword) => keyword in root)) return root;
  const shapes = new Map<unknown, Shape>();
  const shapeOf = (schema: unknown): Shape => {
    const known = shapes.get(schema);
    if (known) return known;
    const shape: Shape = { properties: new Map(), required: new Set() };
    shapes.set(schema, shape);
    if (!isObject(schema)) return shape;
    for (const [name, property] of Object.entries(objectOf(schema.properties))) {
      shape.properties.set(name, new Set([property]));
    }
    const parts = [references.targetOf(schema), ...listOf(schema.allOf)].map(shapeOf);
    const choices = [schema.oneOf, schema.anyOf].map((list) => listOf(list).map(shapeOf));
    for (const part of [...parts, ...choices.flat()]) addProperties(shape, part);
    const required = [listOf(schema.required), ...parts.map((part) => [...part.required])];
    for (const name of [...required, ...choices.map(requiredByAll)].flat()) shape.required.add(name);
    spend(shape.required.size * (1 + parts.length + choices.flat().length));
    return shape;
  };

  const { properties, required } = shapeOf(root);
  const flat = Object.fromEntries(Object.entries(root).filter(([key]) => !REFUSED_AT_TOP.includes(key)));
  flat.properties = Object.fromEntries([...properties].map(([name, schemas]) => [name, anyOf(schemas)]));
  if (required.size > 0) flat.required = [...required];
  const choices = listOf(root.oneOf ?? root.anyOf).map((choice) => describe(shapeOf(choice)));
  if (choices.length > 1 && choices.some(Boolean)) {
    const list = choices.map((choice) => `(${choice || "none"})`).join(" or ");
    const note = `Give ${root.oneOf ? "exactly" : "at least"} one of these sets of properties: ${list}.`;
    flat.description = [root.description, note].filter(Boolean).join("\n\n");
  }
  return flat;
}

function addProperties(shape: Shape, part: Shape): void {
  for (const [name, schemas] of part.properties) {
    spend(8 + schemas.size + (shape.properties.get(name)?.size ?? 0));
    shape.properties.set(name, new Set([...(shape.properties.get(name) ?? []), ...schemas]));
  }
}

function requiredByAll([first, ...others]: Shape[]): unknown[] {
  return [...(first?.required ?? [])].filter((name) => others.every(({ required }) => required.has(name)));
}

function anyOf(schemas: Set<unknown>): unknown {
  const [first, ...others] = schemas;
  return others.every((other) => isDeepStrictEqual(other, first)) ? first : { anyOf: [...schemas] };
}

/** Such as `kind = "circle", radius`. */
function describe({ properties, required }: Shape): string {
  const members = [...required].map(String).map((name) => {
    const [schema] = properties.get(name) ?? [];
    const value = objectOf(schema).const;
    return value === undefined ? name : `${name} = ${JSON.stringify(value)}`;
  });
  return members.join(", ");
}
