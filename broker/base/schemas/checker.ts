import { MissingRefError } from "ajv";
import { messageOf, type Violation } from "#sdk/errors";
import { parseJson } from "#sdk/json-parse";
import { brokerError } from "../errors.js";
import { parseExact, stringifyExact } from "../json/exact.js";
import { scanJson } from "../json/scan.js";
import { isObject } from "../json/values.js";
import { lazily, requireThread, spend } from "../step-budget.js";
import { Defaults } from "./defaults.js";
import { type Input, readInput } from "./input.js";
import { type Parsed, withLiterals } from "./literals.js";
import { withoutOldForms } from "./old-forms.js";
import { withoutTextChecks } from "./text-checks.js";
import {
  adaptToAjv,
  checkSchema,
  compileValidator,
  dialectOf,
  type Source,
  type Validator,
} from "./validator.js";
import { describeViolations, toViolations, violation } from "./violations.js";

export interface CheckOptions {
  readonly maxDepth: number;
  readonly fillDefaults: boolean;
}

interface Compiled {
  readonly source: Source;
  readonly findFirst: Validator;
  readonly defaults: Defaults | undefined;
  readonly readsDigits: boolean;
}

/** The errors of a validator hold on to the input until it next runs, which for a larger one is too long. */
const MAX_KEPT_LENGTH = 16_384;

/** Checks JSON against one schema, which it compiles on first use. Empty text accepts any object. */
export class Checker {
  readonly #json: () => string;
  readonly #acceptsAnyObject: boolean;
  readonly #compiled = lazily(() => asSchemaFault(() => compile(withoutTextChecks(this.#json()))));
  #findAll: (() => Validator) | undefined;

  constructor(json: string) {
    this.#json = lazily(() => withoutOldForms(json));
    this.#acceptsAnyObject = json.trim() === "";
  }

  /** Throws INVALID_SCHEMA if the schema cannot be used. */
  validateSchema(): void {
    if (this.#acceptsAnyObject) return;
    asSchemaFault(() => {
      const errors = checkSchema(readSource(this.#json()));
      if (errors) throw new Error(describeViolations(toViolations(errors)));
    });
    this.#compiled();
  }

  /**
   * Gives the JSON with its defaults filled in, nothing if it is good as it is, or up to 20 violations. Throws
   * ResourceExhausted past `maxDepth`.
   */
  check(json: string, { maxDepth, fillDefaults }: CheckOptions): string | undefined | Violation[] {
    const input = readInput(json, maxDepth);
    if (Array.isArray(input)) return input;
    if (this.#acceptsAnyObject) return undefined;
    const filled = fillDefaults ? this.#fill(input) : undefined;
    if (!filled) return this.#validate(input);
    const violations = this.#validate(filled);
    if (!violations) return filled.json;
    // A default may be right in itself and still break a rule of its object, such as oneOf.
    return this.#validate({ ...input, value: parseJson(json) }) && violations;
  }

  #fill({ json, value, scan }: Input): Input | undefined {
    const { defaults } = this.#compiled();
    if (!defaults) return undefined;
    const exact = scan.hasInexactNumbers ? parseExact(json) : value;
    if (!defaults.fill(exact)) return undefined;
    const filled = stringifyExact(exact);
    const filledScan = scanJson(filled);
    return {
      json: filled,
      value: filledScan.hasInexactNumbers ? parseJson(filled) : exact,
      scan: filledScan,
    };
  }

  #validate({ json, value, scan }: Input): Violation[] | undefined {
    const { source, findFirst, readsDigits } = this.#compiled();
    const data: Parsed = scan.hasInexactNumbers && readsDigits ? withLiterals(json, value) : { value };
    let errors: ReturnType<Validator>;
    try {
      errors = findFirst(data);
      if (!errors) return undefined;
      const findAll = this.#findAll ?? lazily(() => compileValidator(source, { allErrors: true }));
      this.#findAll = json.length > MAX_KEPT_LENGTH ? undefined : findAll;
      errors = findAll()(data) ?? errors;
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      requireThread();
    }
    return errors
      ? toViolations(errors)
      : [violation("", "could not be checked: a $ref of the schema leads back to itself without end")];
  }
}

function compile(json: string): Compiled {
  const source = readSource(json);
  adaptToAjv(source.value);
  // The schema is serialized again, so that no escape hides a keyword. A false match only costs time.
  const text = JSON.stringify(source.value);
  return {
    source,
    findFirst: compileValidator(source),
    defaults: text.includes('"default":') ? new Defaults(source, json) : undefined,
    readsDigits: /(imum|"multipleOf|"const|"enum|"uniqueItems)":|"integer"/.test(text),
  };
}

function readSource(json: string): Source {
  spend(json.length);
  let parsed: Parsed;
  try {
    parsed = withLiterals(json, parseJson(json));
  } catch (error) {
    throw new Error(`it is not valid JSON: ${messageOf(error)}`);
  }
  const { value } = parsed;
  if (!isObject(value) && typeof value !== "boolean") throw new Error("it must be a JSON object");
  if (isObject(value) && value.$async) throw new Error("$async is not supported");
  const refersToMetaSchema = /"\$ref"\s*:\s*"[^"]*json-schema\.org/.test(json);
  return { ...parsed, dialect: dialectOf(value), refersToMetaSchema };
}

function asSchemaFault<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (error instanceof RangeError) requireThread();
    throw brokerError("INVALID_SCHEMA", `invalid schema: ${explain(error)}`, { cause: error });
  }
}

function explain(error: unknown): string {
  if (error instanceof RangeError) return "it nests too deeply, or has too many alternatives, for the stack";
  if (!(error instanceof MissingRefError)) return messageOf(error);
  return `the $ref "${error.missingRef}" leads nowhere within it, and nothing is ever fetched`;
}
