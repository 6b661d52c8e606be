import { readFileSync } from "node:fs";
import { messageOf, type TenonError } from "#sdk/errors";
import { brokerError } from "../errors.js";

/** Refuses a file that is not UTF-8, and drops a BOM. */
export function readTextFile(path: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    throw invalidFile(`${path}: cannot be read: ${messageOf(error)}`);
  }
}

export function invalidFile(message: string): TenonError {
  return brokerError("INVALID_FILE", message);
}
