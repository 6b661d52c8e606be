import { Code } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Turns SIGINT, SIGTERM and SIGHUP into an abort, so that work can clean up. A second one ends the process. */
export async function interruptibly<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const controller = new AbortController();
  const interrupt = (): void =>
    controller.abort(brokerError("INTERRUPTED", "Interrupted", { code: Code.Cancelled }));
  for (const name of SIGNALS) process.once(name, interrupt);
  try {
    return await work(controller.signal);
  } finally {
    for (const name of SIGNALS) process.off(name, interrupt);
  }
}
