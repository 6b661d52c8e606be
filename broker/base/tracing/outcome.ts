import { Code, type TenonError } from "#sdk/errors";

export type Outcome = "ok" | "failed" | "timeout" | "cancelled" | "refused";

const MAX_LABEL_LENGTH = 200;

/** Of work that was begun. */
export function outcomeOf(error: TenonError | undefined): Outcome {
  if (!error) return "ok";
  if (error.code === Code.DeadlineExceeded) return "timeout";
  return error.code === Code.Cancelled ? "cancelled" : "failed";
}

/** All that is kept of an error, since its message may quote a payload. */
export function reasonOf({ reason, code }: TenonError): string {
  return reason ? clipped(reason) : (Code[code] ?? "Unknown").replace(/\B[A-Z]/g, "_$&").toUpperCase();
}

/** A copy, because a slice would keep the whole of a long text in memory. */
export function clipped(text: string): string {
  return Buffer.from(text.slice(0, MAX_LABEL_LENGTH)).toString();
}
