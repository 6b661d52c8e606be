import { createRequire } from "node:module";
import type sqlite3 from "sqlite3";
import { messageOf } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { PACKAGE_ROOT } from "../../base/version.js";

/** Loads sqlite3, whose binary may be missing or made for another system. */
export function loadSqlite3(): typeof sqlite3 {
  try {
    return createRequire(import.meta.url)("sqlite3");
  } catch (cause) {
    const [why] = messageOf(cause).split("\n");
    const remedy = `To compile one for this system, run "npm run postinstall" in ${PACKAGE_ROOT}`;
    throw brokerError("SQLITE_UNAVAILABLE", `The binary of sqlite3 cannot be loaded: ${why}\n${remedy}`, {
      cause,
    });
  }
}
