import type { Violation } from "#sdk/errors";
import { brokerError } from "./errors.js";

/** For text that names or classifies, and so may be indexed: a tag, a context, an entity. */
export const MAX_LABEL_BYTES = 1024;
const MAX_VIOLATIONS = 20;

/** Collects what is wrong with a request, field by field. An absent value passes all but `required`. */
export class FieldChecks {
  readonly #path: string;
  readonly #violations: Violation[];

  constructor(path = "", violations: Violation[] = []) {
    this.#path = path;
    this.#violations = violations;
  }

  /** The checks of a nested message or list. */
  at(field: string | number): FieldChecks {
    return new FieldChecks(`${this.#path}/${field}`, this.#violations);
  }

  fail(field: string | number, message: string): void {
    if (this.#violations.length < MAX_VIOLATIONS) {
      this.#violations.push({ path: `${this.#path}/${field}`, message });
    }
  }

  required(field: string, text: string): void {
    if (text.trim() === "") this.fail(field, "must not be empty");
  }

  size(field: string | number, text: string | undefined, maxBytes: number): void {
    const bytes = Buffer.byteLength(text ?? "");
    if (bytes > maxBytes) this.fail(field, `has ${bytes} bytes, and the limit is ${maxBytes}`);
  }

  label(field: string | number, text: string | undefined): void {
    this.size(field, text, MAX_LABEL_BYTES);
  }

  range(field: string, value: number | undefined, min: number, max: number): void {
    if (value !== undefined && !(value >= min && value <= max)) {
      this.fail(field, `must be from ${min} to ${max}, not ${value}`);
    }
  }

  oneOf(field: string | number, value: string | undefined, allowed: readonly string[]): void {
    if (value !== undefined && !allowed.includes(value)) {
      this.fail(field, `must be one of ${allowed.join(", ")}`);
    }
  }

  /** Throws if any check failed. */
  finish(): void {
    if (this.#violations.length === 0) return;
    const faults = this.#violations.map(({ path, message }) => `${path} ${message}`);
    throw brokerError("INVALID_FIELD", `Invalid request: ${faults.join("; ")}`, {
      violations: this.#violations,
    });
  }
}
