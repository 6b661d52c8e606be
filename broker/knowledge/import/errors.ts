import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";

export function unreadable(name: string, cause: string): TenonError {
  return brokerError("DOCUMENT_UNREADABLE", `Cannot import ${name}: ${cause}`);
}

export function documentTooLarge(name: string, maxBytes: number, verb = "is"): TenonError {
  return brokerError(
    "DOCUMENT_TOO_LARGE",
    `Cannot import ${name}: it ${verb} over the limit of ${maxBytes} bytes (limits.max_import_bytes)`,
  );
}

export function documentNotFound(id: string): TenonError {
  return brokerError("DOCUMENT_NOT_FOUND", `There is no document "${id.slice(0, 64)}"`);
}

export function discarded(name: string): TenonError {
  return brokerError("DOCUMENT_DISCARDED", `The import of ${name} was given up before it ended`);
}
