import { readFileSync } from "node:fs";
import { Code, messageOf, TenonError } from "#sdk/errors";

/** Refuses a file that is not UTF-8, and drops a BOM. */
export function readTextFile(path: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    throw invalidFile(`${path}: cannot be read: ${messageOf(error)}`);
  }
}

export function invalidFile(message: string): TenonError {
  return new TenonError(Code.InvalidArgument, message, { reason: "INVALID_FILE" });
}
