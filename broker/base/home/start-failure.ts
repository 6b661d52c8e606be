import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "./home.js";

/** Keeps the cause of a daemon's death before it was ready, for `tenon doctor`. */
export function recordStartFailure(home: Home, message: string): void {
  try {
    mkdirSync(home.logsDir, { recursive: true, mode: 0o700 });
    writeFileSync(fileOf(home), `${new Date().toISOString()}: ${message}`, { mode: 0o600 });
  } catch {
    // The command still prints the cause, and the doctor finds a home that cannot be written.
  }
}

/** Undefined once a daemon has been ready since. */
export function lastStartFailure(home: Home): string | undefined {
  try {
    return readFileSync(fileOf(home), "utf8");
  } catch {
    return undefined;
  }
}

export function clearStartFailure(home: Home): void {
  rmSync(fileOf(home), { force: true });
}

function fileOf({ logsDir }: Home): string {
  return join(logsDir, "failed-start.log");
}
