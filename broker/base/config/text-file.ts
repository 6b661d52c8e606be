import { readFileSync } from "node:fs";
import { decode } from "#decode";
import { messageOf, type TenonError } from "#sdk/errors";
import { brokerError } from "../errors.js";

/** Refuses a file that is neither UTF-8 nor marked by a BOM. */
export function readTextFile(path: string): string {
  try {
    return decode(readFileSync(path));
  } catch (error) {
    throw invalidFile(`${path}: cannot be read: ${messageOf(error)}`);
  }
}

export function invalidFile(message: string): TenonError {
  return brokerError("INVALID_FILE", message);
}
