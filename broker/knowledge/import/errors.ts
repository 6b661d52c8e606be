import { Code, TenonError } from "#sdk/errors";

export function unreadable(name: string, cause: string): TenonError {
  return new TenonError(Code.InvalidArgument, `Cannot import ${name}: ${cause}`, {
    reason: "DOCUMENT_UNREADABLE",
  });
}

export function tooLarge(name: string, maxBytes: number): TenonError {
  return new TenonError(
    Code.ResourceExhausted,
    `Cannot import ${name}: it is over the limit of ${maxBytes} bytes (limits.max_import_bytes)`,
    { reason: "DOCUMENT_TOO_LARGE" },
  );
}

export function noDocument(id: string): TenonError {
  return new TenonError(Code.NotFound, `There is no document "${id.slice(0, 64)}"`, {
    reason: "DOCUMENT_NOT_FOUND",
  });
}

export function discarded(name: string): TenonError {
  return new TenonError(Code.Cancelled, `The import of ${name} was given up before it ended`, {
    reason: "DOCUMENT_DISCARDED",
  });
}
