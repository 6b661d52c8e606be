import type { ErrorObject } from "ajv";
import type { Violation } from "#sdk/errors";
import { toPointer } from "../json/values.js";
import { didYouMean } from "../nearest.js";

export const MAX_VIOLATIONS = 20;
/** Keys come from the caller and may be megabytes long, while an error must fit in gRPC's trailers. */
const MAX_PATH_LENGTH = 256;
const MAX_KEY_LENGTH = 80;
const MAX_MESSAGE_LENGTH = 500;

export function violation(path: string, message: string): Violation {
  return { path: clip(path, MAX_PATH_LENGTH), message: clip(message, MAX_MESSAGE_LENGTH) };
}

export function quoteKey(key: unknown): string {
  return JSON.stringify(clip(String(key), MAX_KEY_LENGTH));
}

/** The violations as one line. */
export function describeViolations(violations: readonly Violation[]): string {
  return violations
    .map(({ path, message }) => (path ? `${path}: ${message}` : message))
    .join("; ")
    .replace(/[\p{Cc}\u2028\u2029]+/gu, " ");
}

/** Ajv's errors, reworded so that they say what to change. */
export function toViolations(errors: readonly ErrorObject[]): Violation[] {
  const found = new Map<string, Violation>();
  for (const error of errors) {
    // These only repeat that the errors before them happened.
    if (error.keyword === "if" || error.keyword === "propertyNames") continue;
    const next = reword(error);
    found.set(`${next.path} ${next.message}`, next);
    if (found.size === MAX_VIOLATIONS) break;
  }
  return [...found.values()];
}

function reword(error: ErrorObject): Violation {
  const { keyword, params, instancePath, propertyName, message = "is not valid" } = error;
  if (propertyName !== undefined) {
    return violation(
      instancePath + toPointer([propertyName]),
      `the name ${quoteKey(propertyName)} ${message}`,
    );
  }
  switch (keyword) {
    case "required":
      return violation(
        instancePath + toPointer([params.missingProperty]),
        `the required property ${quoteKey(params.missingProperty)} is missing`,
      );
    case "additionalProperties":
    case "unevaluatedProperties": {
      const key: string = params.additionalProperty ?? params.unevaluatedProperty;
      const hint = didYouMean(key, Object.keys(error.parentSchema?.properties ?? {}));
      return violation(
        instancePath + toPointer([key]),
        `the property ${quoteKey(key)} is not allowed${hint}`,
      );
    }
    case "type": {
      const actual = "data" in error ? `, not ${typeOf(error.data)}` : "";
      return violation(instancePath, `must be ${[params.type].flat().join(" or ")}${actual}`);
    }
    case "false schema":
      return violation(instancePath, "is not allowed");
    default:
      return violation(instancePath, message);
  }
}

export function typeOf(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

/** The trip through UTF-8 replaces lone surrogates, which a protobuf string cannot hold. */
function clip(text: string, maxLength: number): string {
  return Buffer.from(text.length > maxLength ? `${text.slice(0, maxLength)}…` : text).toString();
}
