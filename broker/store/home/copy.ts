import { existsSync, mkdirSync } from "node:fs";
import { Code } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import type { Home } from "../../base/home/home.js";
import { type Copied, copyToPostgres, type OnProgress } from "../copy/copy.js";
import { tryLock } from "../lock.js";

/** Copies the home's SQLite database into PostgreSQL. It holds the daemon's lock, so that none can write meanwhile. */
export async function copyHome(home: Home, url: string, onProgress: OnProgress): Promise<Copied[]> {
  if (!existsSync(home.databaseFile)) {
    const message = `There is no ${home.databaseFile} to copy. TENON_HOME names the home`;
    throw brokerError("NO_DATABASE", message);
  }
  mkdirSync(home.runDir, { recursive: true, mode: 0o700 });
  const lock = await tryLock(home.lockFile);
  if (!lock) {
    const message = `A daemon is running in ${home.root}, and its next writes would be left behind. Run "tenon stop" first`;
    throw brokerError("DAEMON_RUNNING", message, { code: Code.FailedPrecondition });
  }
  try {
    return await copyToPostgres(home.databaseFile, url, onProgress);
  } finally {
    await lock.release();
  }
}
