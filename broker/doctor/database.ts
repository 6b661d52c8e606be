import { accessSync, constants, existsSync } from "node:fs";
import { TenonError } from "#sdk/errors";
import type { Home } from "../home.js";
import { inspectSqlite } from "../store/sqlite/inspect.js";
import { type Finding, fault, ok } from "./finding.js";

const REMEDIES: Readonly<Record<string, string>> = {
  DATABASE_DAMAGED: 'Stop the daemon, keep a copy of the file, and restore one made by "tenon memory backup"',
  DATABASE_TOO_NEW: "Upgrade Tenon, or restore a backup that this version made",
  DATABASE_BUSY: "End the program that holds it, and try again",
};

export async function checkDatabase({ databaseFile: file }: Home): Promise<Finding> {
  if (!existsSync(file)) return ok("database", `${file} will be made at the first start`);
  try {
    accessSync(file, constants.R_OK | constants.W_OK);
    const pending = await inspectSqlite(file);
    const version =
      pending.length > 0 ? `the next start will migrate it (${pending.join(", ")})` : "up to date";
    return ok("database", `${file} is intact, and ${version}`);
  } catch (thrown) {
    const { reason, message } = TenonError.from(thrown);
    return fault("database", message, REMEDIES[reason] ?? "Let the daemon's user read and write the file");
  }
}
