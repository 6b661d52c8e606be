import { promisify } from "node:util";
import sqlite3 from "sqlite3";
import { databaseError, isBusy } from "./sqlite/errors.js";

interface Lock {
  release(): Promise<void>;
}

/**
 * Takes a lock that the kernel drops when this process dies, or gives undefined if it is taken.
 * Keep the result, and open the file in no other way: closing any descriptor of it drops the lock.
 */
export async function tryLock(file: string): Promise<Lock | undefined> {
  const db = await new Promise<sqlite3.Database>((resolve, reject) => {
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
