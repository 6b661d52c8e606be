// Which protobuf types stand for a JSON Schema. docs/reference/typed-methods.md is the specification.
import { stringifyExact } from "../json/exact.js";
import { type JsonObject, listOf } from "../json/values.js";
import { objectOf } from "../schemas/walk.js";
import { type FieldDraft, finishFields } from "./fields.js";
import {
  type FieldType,
  type Message,
  type Payload,
  type Scalar,
  type Service,
  STRUCT,
  type Type,
  VALUE,
} from "./model.js";
import { messageName, methodNameOf, pascalCase } from "./names.js";
import { type Reading, SchemaReader, TooComplex, TYPES, valuesOf } from "./schema-reader.js";

export type Side = "input" | "output";

/** As much of a tool as its types follow from. */
export interface ToolSchemas {
  readonly id: string;
  readonly description: string;
  readonly inputSchemaJson: string;
  readonly outputSchemaJson: string;
}

const ANY_OBJECT: Payload = { root: STRUCT, nested: [] };

/** Lists and maps that lie directly within each other. The bound is what ends a list of itself. */
const MAX_COLLECTION_DEPTH = 6;
const TOOLS_PER_ALLOWANCE = 200;
const SCHEMA_LENGTH_PER_ALLOWANCE = 64 * 1024;
const ALLOWANCE_FOR_ALL_VISITS = 6;
const MAX_REFERENCE_ALLOWANCE = 30;
const MAX_NAME_LENGTH = 48;
const MAX_QUOTED_LENGTH = 400;
const OBJECT_KEYWORDS = ["properties", "required", "additionalProperties", "patternProperties"];
/** Generated code has classes of its own with these endings. */
const RESERVED_ENDING = /(Entry|Builder)$/;

/** One service for each namespace among the tools. */
export function servicesOf(tools: readonly ToolSchemas[]): Service[] {
  const services = new Map<string, Service["methods"][number][]>();
  for (const { id, description, inputSchemaJson, outputSchemaJson } of tools) {
    const name = methodNameOf(id);
    const methods = services.get(name.service) ?? [];
    services.set(name.service, methods);
    methods.push({
      name: name.method,
      comment: `${description.trim()}\n\nTool: ${id}`,
      input: mapSchema(inputSchemaJson, "input", messageName(name, "Request")),
      output: mapSchema(outputSchemaJson, "output", messageName(name, "Response")),
    });
  }
  return Array.from(services, ([name, methods]) => ({ name, methods }));
}

export function mapSchema(schemaJson: string, side: Side, name: string): Payload {
  const reader = SchemaReader.of(schemaJson);
  try {
    return reader ? new Mapper(reader).payload(name, side) : ANY_OBJECT;
  } catch (error) {
    if (error instanceof TooComplex) return ANY_OBJECT;
    throw error;
  }
}

/** For a task that goes over all of their schemas. */
export function allowanceForTools(tools: readonly ToolSchemas[]): number {
  const schemas = tools.flatMap((tool) => [tool.inputSchemaJson, tool.outputSchemaJson]);
  const length = schemas.reduce((sum, json) => sum + json.length, 0);
  return (
    2 +
    tools.length / TOOLS_PER_ALLOWANCE +
    length / SCHEMA_LENGTH_PER_ALLOWANCE +
    allowanceForReferences(schemas)
  );
}

/** With references a short schema can take all the visits that a reader makes before it gives up. */
export function allowanceForReferences(schemas: readonly string[]): number {
  const referring = schemas.filter((json) => json.includes("$ref")).length;
  return Math.min(referring * ALLOWANCE_FOR_ALL_VISITS, MAX_REFERENCE_ALLOWANCE);
}

class Mapper {
  readonly #reader: SchemaReader;
  readonly #ids = new Map<JsonObject, number>();
  /** By what they stand for, so that a recursive schema comes back to its message. */
  readonly #messages = new Map<string, Message>();
  readonly #names = new Map<string, number>();
  /** Objects get their fields from this list and not by recursion, since references can chain without end. */
  readonly #objects: [Message, Reading][] = [];

  constructor(reader: SchemaReader) {
    this.#reader = reader;
    for (const schema of reader.references.schemas) this.#ids.set(schema, this.#ids.size);
  }

  payload(name: string, side: Side): Payload {
    const reading = this.#reader.read([this.#reader.root]);
    if (!hasOwnFields(reading) && this.#additionalType(reading, "", 0) === VALUE) return ANY_OBJECT;
    const root = this.#object(reading, () => name);
    for (const [message, reading] of this.#objects) {
      const drafts = this.#fieldsOf(reading);
      if (
        message === root &&
        side === "output" &&
        !drafts.some(({ property }) => property === CONTENT.property)
      )
        drafts.push(CONTENT);
      message.fields = finishFields(drafts);
    }
    return { root, nested: [...this.#messages.values()].filter((message) => message !== root) };
  }

  #fieldsOf(object: Reading): FieldDraft[] {
    const properties = new Map<string, unknown[]>();
    for (const declared of valuesOf(object, "properties")) {
      for (const [name, schema] of Object.entries(objectOf(declared)))
        properties.set(name, [...(properties.get(name) ?? []), schema]);
    }
    const required = new Set(valuesOf(object, "required").flatMap(listOf));
    this.#reader.count(required.size);
    const drafts = Array.from(properties, ([name, schemas]) =>
      this.#field(name, this.#reader.read(schemas), required.has(name)),
    );
    const type = this.#additionalType(object, "Additional", 0);
    return type ? [...drafts, { ...ADDITIONAL, type }] : drafts;
  }

  /** A wrapper is used only where a plain field would make two valid inputs look alike. */
  #field(property: string, reading: Reading, isRequired: boolean): FieldDraft {
    const [fallback] = valuesOf(reading, "default");
    const mustBeGiven = isRequired && fallback === undefined;
    const plain = this.#plainType(reading, pascalCase(property), 0);
    const draft = (type: FieldType, whenUnset: FieldDraft["whenUnset"]): FieldDraft => {
      const comment = commentOn(reading, { mustBeGiven, isNullWhenUnset: whenUnset === "null" });
      return { ...type, property, whenUnset, comment };
    };
    if (isNullable(reading, plain) && (mustBeGiven || fallback === null))
      return draft({ label: "single", type: this.#single(plain) }, "null");
    if (plain.label !== "single" && !isNullable(reading, plain)) {
      const minimums = valuesOf(reading, plain.label === "map" ? "minProperties" : "minItems");
      if (!mustBeGiven && minimums.some((minimum) => Number(minimum) > 0)) return draft(plain, "nothing");
      if (mustBeGiven || stringifyExact(fallback) === (plain.label === "map" ? "{}" : "[]"))
        return draft(plain, "empty");
    }
    return draft({ label: "single", type: this.#wrapped(reading, plain) }, "nothing");
  }

  /** The type of the values that are not null. */
  #plainType(reading: Reading, hint: string, depth: number): FieldType {
    const types = reading.types & ~TYPES.null;
    if (types === TYPES.array && depth < MAX_COLLECTION_DEPTH) {
      const items = reading.parts.filter((part) => !part.prefixItems).map((part) => part.items);
      return { label: "repeated", type: this.#itemType(items, `${hint}Item`, depth) };
    }
    if (types !== TYPES.object) return { label: "single", type: scalarOf(types, reading) ?? VALUE };
    if (hasOwnFields(reading))
      return { label: "single", type: this.#object(reading, () => this.#name(definedName(reading) ?? hint)) };
    const values = depth < MAX_COLLECTION_DEPTH ? this.#additionalType(reading, hint, depth) : VALUE;
    if (values && values !== VALUE) return { label: "map", type: values };
    return { label: "single", type: isUnion(reading) ? VALUE : STRUCT };
  }

  /** The type of the properties that an object does not name, if it may have any. */
  #additionalType({ parts }: Reading, hint: string, depth: number): Type | undefined {
    const schemas = parts.filter((part) => !part.patternProperties).map((part) => part.additionalProperties);
    return schemas.includes(false) ? undefined : this.#itemType(schemas, `${hint}Value`, depth);
  }

  #itemType(schemas: readonly unknown[], hint: string, depth: number): Type {
    const reading = this.#reader.read(schemas);
    return this.#wrapped(reading, this.#plainType(reading, hint, depth + 1));
  }

  /** One type that can tell all of the values apart, null too. */
  #wrapped(reading: Reading, plain: FieldType): Type {
    const type = this.#single(plain);
    return isNullable(reading, plain) ? this.#wrapper("nullable", { label: "single", type }) : type;
  }

  #single(plain: FieldType): Type {
    return plain.label === "single"
      ? plain.type
      : this.#wrapper(plain.label === "map" ? "map" : "list", plain);
  }

  #wrapper(kind: "list" | "map" | "nullable", wrapped: FieldType): Message {
    const { type } = wrapped;
    const key = `${kind} ${typeof type === "string" ? type : `message ${type.name}`}`;
    const inner = pascalCase(typeof type === "string" ? type.replace(/.*\./, "") : type.name);
    const isNull = kind === "nullable";
    const name = isNull ? "value" : "values";
    const comment = isNull ? "Unset means null." : "";
    const field = { name, jsonName: name, number: 1, comment, property: undefined };
    return this.#message(key, () => ({
      kind,
      name: this.#name(isNull ? `Nullable${inner}` : inner + pascalCase(kind)),
      comment: "",
      fields: [{ ...field, ...wrapped, whenUnset: isNull ? "null" : "empty" }],
    }));
  }

  #object(reading: Reading, name: () => string): Message {
    const parts = reading.parts.filter((part) => OBJECT_KEYWORDS.some((keyword) => keyword in part));
    const key = parts.map((part) => this.#ids.get(part) ?? 0).sort((a, b) => a - b);
    return this.#message(key.join(), () => {
      const [comment = ""] = valuesOf({ parts }, "description");
      const message: Message = { kind: "object", name: name(), comment: String(comment), fields: [] };
      this.#objects.push([message, reading]);
      return message;
    });
  }

  #message(key: string, make: () => Message): Message {
    const message = this.#messages.get(key) ?? make();
    this.#messages.set(key, message);
    return message;
  }

  /** A name that no other message of the payload has, in any letter case, since some become the names of files. */
  #name(hint: string): string {
    const wish = hint
      .slice(0, MAX_NAME_LENGTH)
      .replace(/^(?![A-Z])/, "Object")
      .replace(RESERVED_ENDING, "$1Object");
    const uses = (this.#names.get(wish.toLowerCase()) ?? 0) + 1;
    this.#names.set(wish.toLowerCase(), uses);
    return uses === 1 ? wish : `${wish}_${uses}`;
  }
}

const ADDITIONAL: Omit<FieldDraft, "type"> = {
  preferredName: "additional_properties",
  label: "map",
  property: undefined,
  whenUnset: "nothing",
  comment: "The properties that have no field here.",
};

/** Any output may have this, whatever its schema says. */
const CONTENT: FieldDraft = {
  preferredName: "mcp_content",
  label: "single",
  type: VALUE,
  property: "_content",
  whenUnset: "nothing",
  comment: "MCP content blocks, such as images, if the tool gave any.",
};

/** An object that lists no properties is a message all the same if it says so, since it is likely to gain some. */
function hasOwnFields(reading: Reading): boolean {
  const declared = valuesOf(reading, "properties").map(objectOf);
  if (declared.some((properties) => Object.keys(properties).length > 0)) return true;
  const additional = valuesOf(reading, "additionalProperties");
  if (valuesOf(reading, "patternProperties").length > 0 || isUnion(reading)) return false;
  return additional.includes(false) || (declared.length > 0 && additional.length === 0);
}

function isUnion(reading: Reading): boolean {
  const parts = new Set<unknown>(reading.parts);
  const choices = [...valuesOf(reading, "anyOf"), ...valuesOf(reading, "oneOf")];
  return choices.some((branches) => !listOf(branches).some((branch) => parts.has(branch)));
}

/** A Value has a null of its own. */
function isNullable({ types }: Reading, { label, type }: FieldType): boolean {
  return (types & TYPES.null) !== 0 && !(label === "single" && type === VALUE);
}

function scalarOf(types: number, reading: Reading): Scalar | undefined {
  const has = (keyword: string, value: string): boolean => valuesOf(reading, keyword).includes(value);
  if (types === TYPES.boolean) return "bool";
  if (types === TYPES.number) return "double";
  if (types === TYPES.string)
    return has("contentEncoding", "base64") || has("format", "byte") ? "bytes" : "string";
  if (types !== TYPES.integer) return undefined;
  const isNatural = valuesOf(reading, "minimum").some((minimum) => Number(minimum) >= 0);
  const isLarge = valuesOf(reading, "maximum").some((maximum) => Number(maximum) > 2 ** 63);
  return has("format", "uint64") || (isNatural && isLarge) ? "uint64" : "int64";
}

/** The name that the schema's author gave it under `$defs`. */
function definedName(reading: Reading): string | undefined {
  const name = /\/([A-Za-z]\w*)$/.exec(String(valuesOf(reading, "$ref").at(-1)))?.[1];
  return name && pascalCase(name);
}

function commentOn(reading: Reading, is: { mustBeGiven: boolean; isNullWhenUnset: boolean }): string {
  const [[description = ""], [choices], [fallback]] = [
    valuesOf(reading, "description"),
    valuesOf(reading, "enum"),
    valuesOf(reading, "default"),
  ];
  const quoted = (value: unknown): string => {
    const json = stringifyExact(value);
    return json.length > MAX_QUOTED_LENGTH ? `${json.slice(0, MAX_QUOTED_LENGTH)}…` : json;
  };
  const presence = is.mustBeGiven ? "Required." : fallback !== undefined && `Default: ${quoted(fallback)}.`;
  const notes = [
    choices && `One of ${quoted(choices)}.`,
    is.isNullWhenUnset ? "Unset means null." : presence,
  ];
  return `${description}\n${notes.filter(Boolean).join(" ")}`;
}
