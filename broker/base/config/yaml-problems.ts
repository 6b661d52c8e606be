import { Ajv, type ErrorObject, type ValidateFunction } from "ajv";
import { fromPointer, isObject } from "../json/values.js";
import { didYouMean } from "../nearest.js";
import { freeOfCharge } from "../step-budget.js";
import { CONFIG_FORMATS } from "./formats.js";

export type YamlPath = readonly (string | number)[];

interface Problem {
  readonly path: YamlPath;
  readonly message: string;
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  object: "a mapping of keys to values",
  array: "a list, such as [a, b]",
  string: "text",
  integer: "a whole number",
  number: "a number",
  boolean: "true or false",
};

/** Compiling a schema takes far longer than reading a file, and each file is read often. */
const validators = new WeakMap<object, ValidateFunction>();

function validatorOf(schema: object): ValidateFunction {
  const known = validators.get(schema);
  if (known) return known;
  const formats = Object.fromEntries(
    Object.entries(CONFIG_FORMATS).map(([name, fault]) => [
      name,
      (text: string) => fault(text) === undefined,
    ]),
  );
  const validate = new Ajv({
    formats,
    allErrors: true,
    verbose: true,
    strict: false,
    ownProperties: true,
    meta: false,
    validateSchema: false,
    code: { optimize: false },
  }).compile(schema);
  validators.set(schema, validate);
  return validate;
}

/**
 * What the schema finds wrong, in the words of someone who edits YAML. A subschema's `description` is
 * shown as the form that was expected. Values are not quoted unless they break a format or a list of
 * choices, since a misplaced one may be a secret.
 */
export function findProblems(value: unknown, schema: object): Problem[] {
  const validate = freeOfCharge(() => validatorOf(schema));
  if (validate(value)) return [];
  return (validate.errors ?? [])
    .filter(({ keyword }) => keyword !== "propertyNames" && keyword !== "if")
    .map((error) => {
      const path = fromPointer(error.instancePath);
      const key: string | undefined = error.params.additionalProperty ?? error.propertyName;
      const subject = path.length > 0 ? `${path.join(".")}: ` : "";
      return { path: key === undefined ? path : [...path, key], message: subject + explain(error) };
    });
}

function explain({ keyword, params, data, parentSchema, message }: ErrorObject): string {
  switch (keyword) {
    case "additionalProperties": {
      const known = isObject(parentSchema?.properties) ? Object.keys(parentSchema.properties) : [];
      const hint = didYouMean(params.additionalProperty, known) || `; the keys here are ${known.join(", ")}`;
      return `unknown key "${params.additionalProperty}"${hint}`;
    }
    case "required":
      return `the key "${params.missingProperty}" is missing`;
    case "format":
      return CONFIG_FORMATS[params.format]?.(String(data)) ?? `${message}`;
    case "enum":
      return `must be one of ${params.allowedValues.join(", ")}${didYouMean(String(data), params.allowedValues.map(String))}`;
    case "type": {
      const types = [params.type].flat().map((type: string) => TYPE_NAMES[type] ?? type);
      return `must be ${parentSchema?.description ?? types.join(" or ")}`;
    }
    default:
      if (parentSchema?.description) return `must be ${parentSchema.description}`;
      return /^min[A-Z]/.test(keyword) && params.limit === 1 ? "must not be empty" : `${message}`;
  }
}
