import { existsSync, realpathSync } from "node:fs";
import { readdir, readlink, stat } from "node:fs/promises";
import { join, relative } from "node:path";
import type { Home } from "../../base/home/home.js";
import { MANIFEST_FILE } from "./format.js";

/** Paths are relative to the home, and a folder comes before what is in it. */
export interface Contents {
  readonly folders: string[];
  readonly files: string[];
  readonly links: Record<string, string>;
}

/** A sandbox's build folder, and a backup that is being written into the home. */
const PASSING = /^sandboxes\/[^/]+\/build$|(^|\/)\.tenon-[\da-f-]+\.partial$/;
const SQLITE_LOG = /-(wal|shm|journal)$/;

/** All but the database, what the daemon makes again, its logs, and the keys. */
export async function contentsOf(home: Home, keyFiles: readonly string[]): Promise<Contents> {
  const root = realpathSync(home.root);
  const { runDir, logsDir, cacheDir, envsDir, registrationsDir, scratchDir, keysDir, databaseFile } = home;
  const leftOut = new Set(
    [
      runDir,
      logsDir,
      cacheDir,
      envsDir,
      registrationsDir,
      scratchDir,
      keysDir,
      databaseFile,
      ...keyFiles,
    ].flatMap((path) => [
      relative(home.root, path),
      ...(existsSync(path) ? [relative(root, realpathSync(path))] : []),
    ]),
  ).add(MANIFEST_FILE);
  // Operators put these on other disks, and they are the home's all the same.
  const isFollowed = (path: string): boolean =>
    /^(config\.yaml|plugins|data|data\/[^/]+)$/.test(path) && existsSync(join(root, path));
  const contents: Contents = { folders: [], files: [], links: {} };
  const visit = async (folder: string): Promise<void> => {
    for (const item of (await unlessGone(readdir(join(root, folder), { withFileTypes: true }))) ?? []) {
      const path = join(folder, item.name);
      if (PASSING.test(path) || leftOut.has(databaseOfLog(path) ?? path)) continue;
      const kind = item.isSymbolicLink() && isFollowed(path) ? await stat(join(root, path)) : item;
      if (kind.isFile()) contents.files.push(path);
      else if (kind.isSymbolicLink()) contents.links[path] = await readlink(join(root, path));
      else if (kind.isDirectory()) {
        contents.folders.push(path);
        await visit(path);
      }
    }
  };
  await visit("");
  return contents;
}

/** The path of the database that this would be a log of, or undefined. */
export function databaseOfLog(path: string): string | undefined {
  return SQLITE_LOG.test(path) ? path.replace(SQLITE_LOG, "") : undefined;
}

/** Plugins go on working, and may delete a file at any moment. */
export function unlessGone<Value>(promise: Promise<Value>): Promise<Value | undefined> {
  return promise.catch((error: NodeJS.ErrnoException) =>
    error.code === "ENOENT" ? undefined : Promise.reject(error),
  );
}
