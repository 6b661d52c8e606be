import { Code, TenonError } from "#sdk/errors";

export function operationNotFound(id: string): TenonError {
  return new TenonError(Code.NotFound, `There is no operation "${id.slice(0, 64)}"`, {
    reason: "OPERATION_NOT_FOUND",
  });
}

export function brokerStopping(): TenonError {
  const message = "The broker is stopping. Its operations go on when it starts again";
  return new TenonError(Code.Unavailable, message, { reason: "BROKER_STOPPING" });
}

export function takenOver(): TenonError {
  const message = "This broker lost touch with the database for so long that another took the operation over";
  return new TenonError(Code.Aborted, message, { reason: "INTERRUPTED", mayHaveRun: true });
}
