import { MissingRefError } from "ajv";
import { messageOf, type Violation } from "#sdk/errors";
import { brokerError } from "../errors.js";
import { parseExact, stringifyExact } from "../json/exact.js";
import { scanJson } from "../json/scan.js";
import { isObject } from "../json/values.js";
import { Defaults } from "./defaults.js";
import { type Input, readInput } from "./input.js";
import { type Parsed, withLiterals } from "./literals.js";
import { finishesWithin } from "./time-limit.js";
import {
  adaptToAjv,
  checkSchema,
  compileValidator,
  dialectOf,
  type Source,
  type Validator,
} from "./validator.js";
import { describeViolations, toViolations, violation } from "./violations.js";

export { describeViolations };

interface CheckOptions {
  maxDepth: number;
  fillDefaults: boolean;
}

export interface Schema {
  /**
   * The JSON text to forward, which is the caller's own unless a default was filled in; or up to 20
   * violations. Throws ResourceExhausted past `maxDepth`.
   */
  check(json: string, options: CheckOptions): string | Violation[];
}

/** The time that a check may take: this, and one millisecond more for each 8 KiB. */
const BASE_TIME_MS = 250;
const LENGTH_PER_MS = 8192;
/** Timing a check costs far more than a small check does, so input within these goes without. */
const UNTIMED_LENGTH = 16_384;
const UNTIMED_DEPTH = 6;

/** Compiles a JSON Schema. Empty text accepts any object. */
export function compileSchema(schemaJson: string): Schema {
  if (schemaJson.trim() === "") return { check: acceptAnyObject };
  try {
    return new CompiledSchema(schemaJson);
  } catch (error) {
    const cause =
      error instanceof MissingRefError
        ? `the $ref "${error.missingRef}" leads nowhere within it, and nothing is ever fetched`
        : messageOf(error);
    throw brokerError("INVALID_SCHEMA", `invalid schema: ${cause}`, { cause: error });
  }
}

function acceptAnyObject(json: string, { maxDepth }: CheckOptions): string | Violation[] {
  const input = readInput(json, maxDepth);
  return Array.isArray(input) ? input : json;
}

class CompiledSchema implements Schema {
  readonly #source: Source;
  readonly #defaults: Defaults | undefined;
  readonly #hasPatterns: boolean;
  readonly #hasRefs: boolean;
  readonly #readsDigits: boolean;
  #backtracks = false;
  #findFirst: Validator;
  #findAll: Validator | undefined;

  constructor(json: string) {
    this.#source = readSource(json);
    this.#findFirst = compileValidator(this.#source, {
      onPattern: ({ backtracks }) => {
        this.#backtracks ||= backtracks;
      },
    });
    // The schema is serialized again, so that no escape hides a keyword. A false match only costs time.
    const text = JSON.stringify(this.#source.value);
    this.#hasPatterns = /"(pattern|patternProperties|format)":/.test(text);
    this.#hasRefs = /"\$(ref|dynamicRef|recursiveRef)":/.test(text);
    this.#readsDigits = /(imum|"multipleOf|"const|"enum|"uniqueItems)":|"integer"/.test(text);
    this.#defaults = text.includes('"default":') ? new Defaults(this.#source, json) : undefined;
  }

  check(json: string, { maxDepth, fillDefaults }: CheckOptions): string | Violation[] {
    const input = readInput(json, maxDepth);
    if (Array.isArray(input)) return input;
    const filled = fillDefaults ? this.#fill(input) : undefined;
    if (!filled) return this.#validate(input) ?? json;
    const violations = this.#validate(filled);
    if (!violations) return filled.json;
    // A default may be right in itself and still break a rule of its object, such as oneOf.
    return this.#validate({ ...input, value: JSON.parse(json) }) ? violations : json;
  }

  #fill({ json, value, scan }: Input): Input | undefined {
    if (!this.#defaults) return undefined;
    const exact = scan.hasInexactNumbers ? parseExact(json) : value;
    if (!this.#defaults.fill(exact)) return undefined;
    const filled = stringifyExact(exact);
    const filledScan = scanJson(filled);
    return {
      json: filled,
      value: filledScan.hasInexactNumbers ? JSON.parse(filled) : exact,
      scan: filledScan,
    };
  }

  #validate({ json, value, scan }: Input): Violation[] | undefined {
    const data: Parsed = scan.hasInexactNumbers && this.#readsDigits ? withLiterals(json, value) : { value };
    const mayBeSlow =
      this.#backtracks ||
      (this.#hasPatterns && json.length > UNTIMED_LENGTH) ||
      // Alternatives that recurse take time exponential in the depth.
      (this.#hasRefs && scan.depth > UNTIMED_DEPTH);
    if (!mayBeSlow && this.#passes(data)) return undefined;

    const timeoutMs = BASE_TIME_MS + Math.ceil(json.length / LENGTH_PER_MS);
    let errors: ReturnType<Validator>;
    const findFirst = (): void => {
      errors = this.#findFirst(data);
    };
    // An interruption may leave a pattern's cache half written.
    const renew = (): void => {
      this.#findFirst = compileValidator(this.#source);
    };
    if (!finishesWithin(timeoutMs, findFirst, renew)) {
      return [
        violation(
          "",
          `could not be checked within ${timeoutMs} ms: a pattern or $ref of the schema takes too long on it`,
        ),
      ];
    }
    if (!errors) return undefined;
    const compileFindAll = (): void => {
      this.#findAll = compileValidator(this.#source, { allErrors: true });
    };
    if (!this.#findAll) compileFindAll();
    const findAll = (): void => {
      errors = this.#findAll?.(data);
    };
    finishesWithin(timeoutMs, findAll, compileFindAll);
    // Its errors hold on to the input until it next runs, which for a large one is too long.
    if (json.length > UNTIMED_LENGTH) this.#findAll = undefined;
    return toViolations(errors);
  }

  #passes(data: Parsed): boolean {
    try {
      return !this.#findFirst(data);
    } catch {
      // A `$ref` that leads back to itself overflows the stack, which the timed check reports.
      return false;
    }
  }
}

function readSource(json: string): Source {
  let parsed: Parsed;
  try {
    parsed = withLiterals(json, JSON.parse(json));
  } catch (error) {
    throw new Error(`it is not valid JSON: ${messageOf(error)}`);
  }
  const { value } = parsed;
  if (!isObject(value) && typeof value !== "boolean") throw new Error("it must be a JSON object");
  if (isObject(value) && value.$async) throw new Error("$async is not supported");
  const refersToMetaSchema = /"\$ref"\s*:\s*"[^"]*json-schema\.org/.test(json);
  const source = { ...parsed, dialect: dialectOf(value), refersToMetaSchema };
  const errors = checkSchema(source);
  if (errors) throw new Error(describeViolations(toViolations(errors)));
  adaptToAjv(value);
  return source;
}
