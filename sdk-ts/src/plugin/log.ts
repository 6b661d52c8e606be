import { format } from "node:util";

/** Writes to the plugin's log, which `tenon plugin logs` shows. Arguments are as for `console.log`. */
export type Logger = Record<"debug" | "info" | "warn" | "error", (...values: unknown[]) => void>;

/** `subject` begins each entry, to tell apart the calls that run side by side. */
export function createLogger(subject?: string): Logger {
  const writer =
    (level: string) =>
    (...values: unknown[]): void => {
      process.stderr.write(`${level} ${subject ? `${subject}: ` : ""}${format(...values)}\n`);
    };
  return { debug: writer("DEBUG"), info: writer("INFO"), warn: writer("WARN"), error: writer("ERROR") };
}
