import { chmodSync, mkdirSync, rmSync, unlinkSync } from "node:fs";
import { promisify } from "node:util";
import type { Database } from "sqlite3";
import { brokerError } from "../base/errors.js";
import { checkSocketDir, type Home } from "../base/home/home.js";
import { recordDaemon, runningDaemon } from "../base/home/pid-file.js";
import { pollUntil } from "../base/processes.js";
import { loadSqlite3 } from "./sqlite/driver.js";
import { databaseError, isBusy } from "./sqlite/errors.js";

/** Makes the home's folders and takes it for this process alone. Gives the function that lets it go. */
export async function claimHome(home: Home): Promise<() => Promise<void>> {
  for (const dir of [home.root, home.pluginsDir, home.dataDir, home.logsDir, home.runDir, home.socketDir]) {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
  }
  checkSocketDir(home);
  // These modes are all that keeps other users from being the operator.
  for (const dir of [home.root, home.socketDir]) chmodSync(dir, 0o700);

  const lock = await tryLock(home.lockFile);
  if (!lock) {
    // The holder may have taken the lock only this moment, and not yet written its pid.
    await pollUntil(() => runningDaemon(home) !== undefined, 1000);
    const pid = runningDaemon(home)?.pid ?? "unknown";
    throw brokerError("DAEMON_RUNNING", `A daemon is already running in ${home.root}, with pid ${pid}`);
  }
  recordDaemon(home);
  for (const stale of [home.operatorSocket, home.pluginSocket]) removeSocket(stale);

  return async () => {
    rmSync(home.pidFile, { force: true });
    if (home.socketDir !== home.runDir) rmSync(home.socketDir, { recursive: true, force: true });
    await lock.release();
  };
}

/** Throws if the library that the lock needs, whichever database is in use, cannot be loaded. */
export function checkLockLibrary(): void {
  loadSqlite3();
}

interface Lock {
  release(): Promise<void>;
}

/**
 * Takes a lock that the kernel drops when this process dies, or gives undefined if it is taken.
 * Keep the result, and open the file in no other way: closing any descriptor of it drops the lock.
 */
export async function tryLock(file: string): Promise<Lock | undefined> {
  const sqlite3 = loadSqlite3();
  const db = await new Promise<Database>((resolve, reject) => {
    const opened = new sqlite3.Database(file, (error) => {
      if (error) reject(databaseError(error, file));
      else resolve(opened);
    });
  });
  const close = promisify(db.close.bind(db));
  try {
    // IMMEDIATE has exactly one winner. With EXCLUSIVE, two that race can shut each other out.
    await promisify(db.exec.bind(db))(
      "PRAGMA busy_timeout = 0; PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE",
    );
  } catch (error) {
    await close();
    if (isBusy(error)) return undefined;
    throw databaseError(error, file);
  }
  let released: Promise<void> | undefined;
  return { release: () => (released ??= close()) };
}

/**
 * Not rmSync, which looks at the file first. When the last file that Node looked at was a socket, it
 * stops following symbolic links to modules, and a linked library then loads twice and breaks.
 */
function removeSocket(path: string): void {
  try {
    unlinkSync(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
}
