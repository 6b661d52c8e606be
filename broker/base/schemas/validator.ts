import { Ajv, type AnySchema, type ErrorObject, type Options } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import { isObject, type JsonObject, valueAt } from "../json/values.js";
import { freeOfCharge, spend } from "../step-budget.js";
import { STRING_FORMATS } from "./formats.js";
import { type Context, exactKeywords } from "./keywords.js";
import type { Literals, Parsed } from "./literals.js";
import { meterKeywords } from "./metering.js";
import { compilePattern, type Pattern } from "./patterns.js";

interface Dialect {
  readonly metaSchemaId: string;
  readonly Engine: new (options: Options) => Ajv;
}

const DRAFT_7: Dialect = { metaSchemaId: "http://json-schema.org/draft-07/schema", Engine: Ajv };

const DIALECTS: readonly Dialect[] = [
  DRAFT_7,
  { metaSchemaId: "https://json-schema.org/draft/2019-09/schema", Engine: Ajv2019 },
  { metaSchemaId: "https://json-schema.org/draft/2020-12/schema", Engine: Ajv2020 },
];

/** Returns the errors, or nothing if the value is valid. */
export type Validator = (data: Parsed) => ErrorObject[] | undefined;

/** A parsed schema. */
export interface Source extends Parsed {
  readonly dialect: Dialect;
  /** Whether a `$ref` may lead to the dialect's meta-schema, which is costly to set up. */
  readonly refersToMetaSchema: boolean;
}

interface ValidatorOptions {
  /** Go on past the first error, and attach its value and subschema to each. */
  allErrors?: boolean;
}

const MAX_ERRORS_KEPT = 200;
const NEW_AJV_STEPS = 5000;
const ROOT_KEY = "tenon:schema";

/** A meta-schema takes tens of milliseconds to compile and never changes, so all schemas share these. */
const metaValidators = new Map<Dialect, Validator>();

/**
 * The dialect that a schema's `$schema` names, however it spells the scheme and the final #. Drafts 4 and 6 have
 * become draft 7 by now, in `withoutOldForms`.
 */
export function dialectOf(schema: unknown): Dialect {
  const label = valueAt(schema, ["$schema"]);
  if (label === undefined) return DRAFT_7;
  const bare = (id: string): string => id.replace(/^https?:|#$/g, "");
  const dialect = DIALECTS.find(({ metaSchemaId }) => bare(metaSchemaId) === bare(String(label)));
  if (dialect) return dialect;
  throw new Error(
    `its $schema, ${JSON.stringify(label)}, is an unknown dialect; use draft 4, 6, 7, 2019-09 or 2020-12`,
  );
}

/** Compiles in an Ajv of its own, so that no `$id` is shared and all of it goes when the validator does. */
export function compileValidator(source: Source, options: ValidatorOptions = {}): Validator {
  return toValidator(ajvFor(source, options).compile(source.value as AnySchema));
}

/** Gives the function that compiles a validator of lists, whose items must fit the subschema at a URI fragment. */
export function itemsCompiler(source: Source): (fragment: string) => Validator {
  const ajv = ajvFor(source, {}).addSchema(source.value as AnySchema, ROOT_KEY);
  return (fragment) => toValidator(ajv.compile({ items: { $ref: `${ROOT_KEY}#${fragment}` } }));
}

function ajvFor(source: Source, { allErrors = false }: ValidatorOptions): Ajv {
  spend(NEW_AJV_STEPS);
  const regExp = Object.assign((text: string): Pattern => compilePattern(text), { code: "compilePattern" });
  return meterKeywords(
    createAjv(source.dialect, source.literals, {
      allErrors,
      verbose: allErrors,
      meta: source.refersToMetaSchema,
      formats: STRING_FORMATS,
      code: { optimize: false, process: capErrors, regExp },
    }),
  );
}

/** Returns what the dialect's meta-schema finds wrong with a schema. */
export function checkSchema(source: Source): ErrorObject[] | undefined {
  const { dialect } = source;
  if (!metaValidators.has(dialect)) {
    freeOfCharge(() => {
      const ajv = createAjv(dialect, undefined, { validateFormats: false, code: { optimize: false } });
      metaValidators.set(dialect, toValidator(ajv.compile({ $ref: dialect.metaSchemaId })));
    });
  }
  return metaValidators.get(dialect)?.(source);
}

function createAjv(dialect: Dialect, literals: Literals | undefined, options: Options): Ajv {
  const ajv = new dialect.Engine({
    strict: false,
    logger: false,
    validateSchema: false,
    ownProperties: true,
    passContext: true,
    inlineRefs: false,
    ...options,
  });
  ajv.removeKeyword("id");
  for (const definition of exactKeywords(literals)) {
    ajv.removeKeyword(String(definition.keyword)).addKeyword(definition);
  }
  return ajv;
}

function toValidator(
  validate: ((this: Context, value: unknown) => unknown) & { errors?: ErrorObject[] | null },
): Validator {
  return (data) => (validate.call(data, data.value) ? undefined : (validate.errors ?? []));
}

/**
 * Ajv has no limit on the errors that it collects, and under `contains` collects one for each item even
 * without allErrors. This edits its code to count them all, which validity depends on, but keep few.
 */
export function capErrors(code: string): string {
  const hasRoom = `vErrors.length < ${MAX_ERRORS_KEPT}`;
  return code.replace(
    /"(?:[^"\\]|\\.)*"|(vErrors\.push\(\w+\);)|vErrors\.length = (\w+);|vErrors\.concat\(([\w.]+)\);errors = vErrors\.length;/g,
    (stringLiteral, push?: string, count?: string, nested?: string) => {
      if (push) return `if(${hasRoom})${push}`;
      if (count) return `vErrors.length = Math.min(vErrors.length, ${count});`;
      if (nested) return `${hasRoom} ? vErrors.concat(${nested}) : vErrors;errors += ${nested}.length;`;
      return stringLiteral;
    },
  );
}

/** Rewrites, in place, the parts of a valid schema that Ajv would misread. */
export function adaptToAjv(schema: unknown): void {
  if (Array.isArray(schema)) schema.forEach(adaptToAjv);
  if (!isObject(schema)) return;
  for (const [keyword, value] of Object.entries(schema)) {
    if (/^(const|enum|default|examples)$/.test(keyword)) continue;
    const holdsNames = /^(properties|patternProperties|definitions|\$defs|dependen\w+)$/.test(keyword);
    adaptToAjv(holdsNames && isObject(value) ? Object.values(value) : value);
  }
  // Ajv honours OpenAPI's `nullable` beside a `type`, but elsewhere refuses what it should ignore.
  if (schema.type === undefined || schema.nullable !== true) delete schema.nullable;
  // Ajv takes a subschema with no rule but a `$ref` for its target, and so never finds that target within it.
  if (typeof schema.$id === "string" && String(schema.$ref).startsWith("#/")) schema.$comment ??= "";
  // Ajv also skips a property named __proto__.
  const proto = valueAt(schema, ["properties", "__proto__"]);
  if (proto !== undefined) {
    schema.patternProperties = { ...(schema.patternProperties as JsonObject), "^__proto__$": proto };
  }
}
