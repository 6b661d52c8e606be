import { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";

export const MAX_PROBLEMS = 10;

/** Gathers the faults of a file, so that its author hears of several at once. */
export class Problems {
  readonly #path: string;
  readonly #found: { line: number; message: string }[] = [];

  constructor(path: string) {
    this.#path = path;
  }

  add(line: number, message: string): void {
    this.#found.push({ line, message });
  }

  throwIfAny(): void {
    if (this.#found.length === 0) return;
    const lines = this.#found
      .sort((a, b) => a.line - b.line)
      .map(({ line, message }) => `${this.#path}:${line}: ${message}`);
    throw brokerError("INVALID_FILE", [...new Set(lines)].slice(0, MAX_PROBLEMS).join("\n"));
  }
}

/** The same failure, with where it happened before its message. */
export function inContext(context: string, error: TenonError): TenonError {
  const { code, message, reason, violations, detailsJson, mayHaveRun } = error;
  return new TenonError(code, `${context}: ${message}`, { reason, violations, detailsJson, mayHaveRun });
}
