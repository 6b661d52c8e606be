import { writeFileSync } from "node:fs";
import { identify, type ProcessIdentity, recordedProcess } from "../processes.js";
import type { Home } from "./home.js";

export function recordDaemon(home: Home): void {
  writeFileSync(home.pidFile, JSON.stringify(identify(process.pid)));
}

export function runningDaemon(home: Home): ProcessIdentity | undefined {
  return recordedProcess(home.pidFile);
}
