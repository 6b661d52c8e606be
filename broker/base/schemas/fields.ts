import { _, Ajv, type ErrorObject, type ValidateFunction } from "ajv";
import type { Violation } from "#sdk/errors";
import { brokerError } from "../errors.js";
import { NAME_PATTERN, NAME_RULE } from "../names.js";
import type { PageRequest } from "../paging.js";
import { capErrors } from "./validator.js";
import { MAX_VIOLATIONS } from "./violations.js";

/** The limits of one field of a request, as JSON Schema with three keywords of our own. */
export interface FieldSchema {
  /** The text must hold more than white space. */
  readonly notBlank?: true;
  /** The text's greatest length in UTF-8. */
  readonly maxBytes?: number;
  /** Replaces the usual message. A `pattern` needs one. */
  readonly message?: string;
  readonly pattern?: string;
  readonly enum?: readonly (string | number)[];
  readonly minimum?: number;
  readonly maximum?: number;
  readonly minLength?: 1;
  readonly minItems?: 1;
  readonly maxItems?: number;
  readonly items?: FieldSchema;
  readonly properties?: Readonly<Record<string, FieldSchema>>;
}

/** What a schema cannot see, such as a rule that spans two fields: a message for each path that is wrong. */
type Problems = Readonly<Record<string, string | false | undefined>>;

export type FieldChecker<Request> = (request: Partial<Request>, problems?: Problems) => void;

/** For text that names or classifies, and so may be indexed: a tag, a context, an entity. */
export const MAX_LABEL_BYTES = 1024;
export const LABEL: FieldSchema = { maxBytes: MAX_LABEL_BYTES };
export const REQUIRED_LABEL: FieldSchema = { ...LABEL, notBlank: true };
export const NAME: FieldSchema = { pattern: NAME_PATTERN.source, message: `must be ${NAME_RULE}` };
export const PAGE_TOKEN: FieldSchema = {
  pattern: "^([0-9a-f-]{36})?$",
  message: "is not one that a listing gave",
};

export function range(minimum: number, maximum: number): FieldSchema {
  return { minimum, maximum };
}

/**
 * Makes the function that throws INVALID_FIELD for a request that breaks these limits. An absent field
 * passes. The schema is compiled on first use, so that it adds nothing to the daemon's start.
 */
export function fieldChecker<Request>(
  properties: { readonly [Name in keyof Request]?: FieldSchema },
): FieldChecker<Request> {
  let validate: ValidateFunction | undefined;
  return (request, problems) => {
    validate ??= sharedAjv().compile({ properties });
    if (validate(request) && !problems) return;
    const violations = (validate.errors ?? []).map(toViolation);
    // The errors would keep the request in memory until the next one.
    validate.errors = null;
    rejectFields(problems ?? {}, violations);
  };
}

/** For a listing that has no other limits. */
export const checkPage = fieldChecker<PageRequest>({ pageToken: PAGE_TOKEN });

/** Throws INVALID_FIELD if there is any problem or earlier violation. */
export function rejectFields(problems: Problems, earlier: readonly Violation[] = []): void {
  const all = [...earlier];
  for (const [field, message] of Object.entries(problems))
    if (message) all.push({ path: `/${field}`, message });
  if (all.length === 0) return;
  // NaN breaks both ends of a range, and is reported once.
  const unique = [...new Map(all.map((it) => [`${it.path} ${it.message}`, it]))].slice(0, MAX_VIOLATIONS);
  throw brokerError("INVALID_FIELD", `Invalid request: ${unique.map(([text]) => text).join("; ")}`, {
    violations: unique.map(([, violation]) => violation),
  });
}

let ajv: Ajv | undefined;

function sharedAjv(): Ajv {
  ajv ??= new Ajv({
    allErrors: true,
    verbose: true,
    // Protobuf has settled the types. Without strictNumbers, a range also applies to NaN and infinities.
    strictTypes: false,
    strictNumbers: false,
    meta: false,
    validateSchema: false,
    code: { optimize: false, process: capErrors },
    keywords: [
      "message",
      { keyword: "notBlank", type: "string", code: (it) => it.fail(_`${it.data}.trim() === ""`) },
      {
        keyword: "maxBytes",
        type: "string",
        code: (it) => it.fail(_`Buffer.byteLength(${it.data}) > ${it.schema}`),
      },
    ],
  });
  return ajv;
}

/** Paths spell fields as the protos do. */
function toViolation(error: ErrorObject): Violation {
  const path = error.instancePath.replace(/[A-Z]/g, "_$&").toLowerCase();
  return { path, message: error.parentSchema?.message ?? explain(error) };
}

function explain({ keyword, data, parentSchema }: ErrorObject): string {
  const schema = parentSchema as FieldSchema;
  switch (keyword) {
    case "maxBytes":
      return `has ${Buffer.byteLength(data as string)} bytes, and the limit is ${schema.maxBytes}`;
    case "maxItems":
      return `has ${(data as unknown[]).length} items, and the limit is ${schema.maxItems}`;
    case "minimum":
    case "maximum":
      return `must be from ${schema.minimum} to ${schema.maximum}, not ${data}`;
    case "enum":
      return `must be one of ${schema.enum?.filter((choice) => choice !== "").join(", ")}`;
    default:
      return "must not be empty";
  }
}
