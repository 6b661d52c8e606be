import type { Violation } from "#sdk/errors";
import { brokerError } from "../errors.js";
import { allowanceForLength, type Task } from "../workers/task.js";
import { cachedByJson } from "../workers/weak-cache.js";
import { Checker, type CheckOptions } from "./checker.js";
import { describeViolations, violation } from "./violations.js";

export { describeViolations };

/** A JSON Schema. It is compiled where it is first used, and stays so while this object lives. */
export interface Schema {
  readonly json: string;
}

export const ANY_OBJECT: Schema = { json: "" };

export interface JsonCheck extends CheckOptions {
  readonly schema: Schema;
  readonly json: string;
}

/** The text that compiling gets through in one limits.worker_timeout, with room to spare. */
const SCHEMA_LENGTH_PER_ALLOWANCE = 8 * 1024;
/** Without an end to the allowance, padding would buy a schema any time at all. */
const MAX_SCHEMA_ALLOWANCE = 32;

const checkerOf = cachedByJson((json) => new Checker(json));

/** Throws INVALID_SCHEMA if the schema cannot be used. */
export const VALIDATE_SCHEMA: Task<Schema, void> = {
  at: ["base/schemas/schema", "VALIDATE_SCHEMA"],
  run: (schema) => checkerOf(schema).validateSchema(),
  allowance: (schema) => 2 + allowanceForSchema(schema),
  overLimit: notCompiled,
};

/** Gives the JSON with its defaults filled in, nothing if it is good as it is, or up to 20 violations. */
export const CHECK_JSON: Task<JsonCheck, string | undefined | Violation[]> = {
  at: ["base/schemas/schema", "CHECK_JSON"],
  run: (check) => checkerOf(check.schema).check(check.json, check),
  allowance: ({ schema, json }) => 1 + allowanceForSchema(schema) + allowanceForLength(json.length),
  overLimit: notChecked,
};

export function notCompiled(limit: string): never {
  throw brokerError("INVALID_SCHEMA", `invalid schema: it could not be compiled within ${limit}`);
}

export function notChecked(limit: string): Violation[] {
  return [violation("", `could not be checked within ${limit}`)];
}

export function allowanceForSchema({ json }: Schema): number {
  return Math.min(json.length / SCHEMA_LENGTH_PER_ALLOWANCE, MAX_SCHEMA_ALLOWANCE);
}
