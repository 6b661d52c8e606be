import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import type { FromSchema, JSONSchema } from "json-schema-to-ts";
import { messageOf, type TenonError } from "../errors.js";
import type { JsonObject } from "../json.js";
import { invalid, type Side, toPointer } from "../json-form.js";
import { type binary, ZOD_OPTIONS } from "./binary.js";

/** A plain JSON Schema, or that of any library which can write one, such as zod 4. */
export type Schema = StandardJSONSchemaV1 | Exclude<JSONSchema, boolean>;

/** What a handler receives: the input with its defaults filled in and its transforms applied. */
export type InputOf<Of> = Of extends StandardSchemaV1
  ? StandardSchemaV1.InferOutput<Of>
  : Of extends StandardJSONSchemaV1
    ? StandardJSONSchemaV1.InferInput<Of>
    : Of extends JSONSchema
      ? FromSchema<Of, { deserialize: BinaryAsBytes }>
      : JsonObject;

/** What a handler returns: the output before its defaults are filled in. */
export type OutputOf<Of> = Of extends StandardSchemaV1
  ? StandardSchemaV1.InferInput<Of>
  : Of extends StandardJSONSchemaV1
    ? StandardJSONSchemaV1.InferOutput<Of>
    : Of extends JSONSchema
      ? FromSchema<Of, { keepDefaultedPropertiesOptional: true; deserialize: BinaryAsBytes }>
      : unknown;

type BinaryAsBytes = [{ pattern: typeof binary; output: Uint8Array }];

export const MAX_VIOLATIONS = 20;

/** The schema of what travels: an input before the library parses it, and an output after. */
export function toJsonSchema(schema: Schema, side: Side): JsonObject {
  if (!("~standard" in schema)) return schema as JsonObject;
  const { jsonSchema, vendor } = schema["~standard"];
  if (!jsonSchema) throw new Error(`this ${vendor} schema does not implement Standard JSON Schema`);
  try {
    const $schema = "https://json-schema.org/draft/2020-12/schema";
    return { $schema, ...jsonSchema[side]({ target: "draft-2020-12" }) };
  } catch (error) {
    // To zod, `z.instanceof(Uint8Array)` is a custom type.
    if (vendor === "zod" && messageOf(error).startsWith("Custom types")) {
      return jsonSchema[side]({ target: "draft-2020-12", libraryOptions: ZOD_OPTIONS });
    }
    // A library need not support both.
    return {
      $schema: "http://json-schema.org/draft-07/schema#",
      ...jsonSchema[side]({ target: "draft-07" }),
    };
  }
}

/** Whether an output schema plainly allows something that is not an object. */
export function allowsNonObjects(schema: JsonObject): boolean {
  if ("type" in schema) return [schema.type].flat().some((type) => type !== "object");
  const branches = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(branches)) return branches.some((branch) => allowsNonObjects(Object(branch)));
  return "enum" in schema || "const" in schema;
}

/** The schema of `{"result": …}`. */
export function wrapSchema({ $schema, ...result }: JsonObject): JsonObject {
  // An $id of its own keeps "#" and "#/$defs/…" pointing where they did.
  if (JSON.stringify(result).includes('"$ref"')) result.$id ??= "urn:tenon:result";
  return { $schema, type: "object", properties: { result }, required: ["result"] };
}

type Parser = (value: unknown) => unknown;

/** Runs what JSON Schema cannot carry to the broker: a library's refinements and transforms. */
export function parserOf(schema: Schema | undefined, side: Side): Parser | undefined {
  if (!(schema && "~standard" in schema && "validate" in schema["~standard"])) return undefined;
  const standard = schema["~standard"] as StandardSchemaV1.Props;
  const unwrap = (result: StandardSchemaV1.Result<unknown>): unknown => {
    if (result.issues) throw mismatch(result.issues, side);
    return result.value;
  };
  return (value) => {
    const result = standard.validate(value);
    return result instanceof Promise ? result.then(unwrap) : unwrap(result);
  };
}

/** An output's content blocks are no part of what its schema describes, and a library would strip or refuse them. */
export function keepingContent(
  parse: Parser | undefined,
  schema: JsonObject | undefined,
): Parser | undefined {
  if (!parse || JSON.stringify(schema).includes('"_content"')) return parse;
  const parseRest = async ({ _content, ...rest }: JsonObject) => ({ ...Object(await parse(rest)), _content });
  return (value) =>
    Array.isArray((value as JsonObject)?._content) ? parseRest(value as JsonObject) : parse(value);
}

function mismatch(issues: readonly StandardSchemaV1.Issue[], side: Side): TenonError {
  const violations = issues.slice(0, MAX_VIOLATIONS).map(({ path = [], message }) => ({
    path: toPointer(path.map((step) => (typeof step === "object" ? step.key : step))),
    message,
  }));
  return invalid(side, violations);
}
