// How the daemon in the background was started, so that it can be started again in the same way.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import type { Home } from "./home.js";

interface StartRecord {
  readonly pid: number;
  /** Those of `tenon start`. */
  readonly flags: object;
  /** Whether TENON_DATABASE is for this process what it was for the daemon. */
  readonly hasSameDatabase: boolean;
}

export function recordStart(home: Home, flags: object): void {
  writeFileSync(home.startFile, JSON.stringify({ pid: process.pid, flags, database: databaseDigest() }), {
    mode: 0o600,
  });
}

export function lastStart(home: Home): StartRecord | undefined {
  if (!existsSync(home.startFile)) return undefined;
  const { pid, flags, database } = JSON.parse(readFileSync(home.startFile, "utf8"));
  return { pid, flags, hasSameDatabase: database === databaseDigest() };
}

/** The password is left out, since it may have been changed, and must not be guessable from the digest. */
function databaseDigest(): string {
  const url = (process.env.TENON_DATABASE ?? "").replace(/\/\/.*@/, "//").replace(/password=[^&]*/, "");
  return createHash("sha256").update(url).digest("hex");
}
