import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";

export function operationNotFound(id: string): TenonError {
  return brokerError("OPERATION_NOT_FOUND", `There is no operation "${id.slice(0, 64)}"`);
}

export function brokerStopping(): TenonError {
  const message = "The broker is stopping. Its operations go on when it starts again";
  return brokerError("BROKER_STOPPING", message);
}

export function takenOver(): TenonError {
  const message = "This broker lost touch with the database for so long that another took the operation over";
  return brokerError("INTERRUPTED", message, { mayHaveRun: true });
}
