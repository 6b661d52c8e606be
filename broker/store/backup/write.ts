import {
  constants,
  type FileHandle,
  lstat,
  mkdir,
  mkdtemp,
  open,
  realpath,
  rm,
  stat,
} from "node:fs/promises";
import { join, relative } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { messageOf, TenonError } from "#sdk/errors";
import { Config } from "../../base/config/config.js";
import { brokerError, hasReason } from "../../base/errors.js";
import type { Home } from "../../base/home/home.js";
import { END_OF_TAR, tarHeader, tarPadding } from "../../base/tar.js";
import { VERSION } from "../../base/version.js";
import { isPostgresUrl } from "../postgres/url.js";
import { copyIfDatabase } from "../sqlite/inspect.js";
import type { Store } from "../store.js";
import { type Contents, contentsOf, databaseOfLog, unlessGone } from "./contents.js";
import { FORMAT, MANIFEST_FILE, type Manifest } from "./format.js";

export interface BackupSource {
  readonly home: Home;
  readonly config: Config;
  readonly store: Store;
}

/** Takes the next bytes of the backup, and resolves when it is ready for more. */
type Sink = (data: Uint8Array, progress: { done: number; total?: number; message: string }) => Promise<void>;

const CHUNK_BYTES = 256 * 1024;

/** Streams the home as it runs. Each database in it is as it was at one moment. */
export async function backUpHome(
  { home, config, store }: BackupSource,
  signal: AbortSignal,
  sink: Sink,
): Promise<void> {
  await mkdir(home.scratchDir, { recursive: true, mode: 0o700 });
  const scratch = await mkdtemp(join(home.scratchDir, "backup-"));
  try {
    await sink(new Uint8Array(), { done: 0, message: "copying the database" });
    const copy = join(scratch, "database");
    const postgres = isPostgresUrl(store.name) ? store.name : undefined;
    if (!postgres) await store.copyTo(copy);
    else
      await store.snapshot(async (db) =>
        (await import("../copy/to-sqlite.js")).copyToSqlite(db, copy, signal),
      );
    const contents = await contentsOf(home, keyFilesOf(home, config));
    const manifest: Manifest = {
      format: FORMAT,
      version: VERSION,
      createdAt: new Date().toISOString(),
      home: home.root,
      postgres,
      links: contents.links,
    };
    let done = 0;
    async function* blocks(): AsyncGenerator<Buffer> {
      const text = Buffer.from(JSON.stringify(manifest));
      yield Buffer.concat([
        tarHeader({ path: MANIFEST_FILE, type: "File", mode: 0o600, size: text.length, mtime: new Date() }),
        text,
        tarPadding(text.length),
      ]);
      yield* fileMember(relative(home.root, home.databaseFile), await open(copy), 0o600);
      yield* members(home.root, contents, copy, () => done++);
      yield END_OF_TAR;
    }
    const send = async (chunks: AsyncIterable<Buffer>): Promise<void> => {
      for await (const data of chunks)
        await sink(data, { done, total: contents.files.length, message: "files saved" });
    };
    await pipeline(blocks, createGzip({ level: 3, chunkSize: CHUNK_BYTES }), send, { signal });
  } catch (cause) {
    signal.throwIfAborted();
    throw cause instanceof TenonError
      ? cause
      : brokerError("BACKUP_FAILED", `The home cannot be backed up: ${messageOf(cause)}`, { cause });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** A key that the file names counts too, although it is not in use until a reload. */
function keyFilesOf(home: Home, config: Config): string[] {
  return [config, Config.load(home, "")].flatMap(({ secretKeyFile }) => secretKeyFile ?? []);
}

/** `spare` is a path for the copy of a plugin's database. */
async function* members(
  root: string,
  { folders, files }: Contents,
  spare: string,
  onFile: () => void,
): AsyncGenerator<Buffer> {
  for (const path of folders) {
    const stats = await unlessGone(stat(join(root, path)));
    if (stats)
      yield tarHeader({
        path: `${path}/`,
        type: "Directory",
        mode: stats.mode & 0o777,
        size: 0,
        mtime: stats.mtime,
      });
  }
  const copied = new Set<string>();
  // Sorted, so that a database comes before its logs.
  for (const path of files.toSorted()) {
    onFile();
    const file = copied.has(databaseOfLog(path) ?? "") ? undefined : await unlessGone(openListed(root, path));
    if (!file) continue;
    try {
      await rm(spare, { force: true });
      if (
        path.startsWith("data/") &&
        (await copyIfDatabase(file, join(root, path), spare).catch(unlessDiskFull))
      )
        copied.add(path);
      yield* fileMember(path, copied.has(path) ? await open(spare) : file, (await file.stat()).mode & 0o777);
    } finally {
      await file.close();
    }
  }
}

/** A sandboxed plugin may have put a link in place of a file or folder since it was listed, to have the key saved. */
async function openListed(root: string, path: string): Promise<FileHandle | undefined> {
  const [top = "", name = "", ...rest] = path.split("/");
  const expected = join(await realpath(join(root, top, name)), ...rest);
  const file = await open(expected, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const [opened, real, there] = [await file.stat(), await realpath(expected), await lstat(expected)];
    if (opened.isFile() && real === expected && opened.ino === there.ino) return file;
  } catch {
    // It is gone again, like any file that was deleted meanwhile.
  }
  await file.close();
  return undefined;
}

/** A database that is damaged, or that its plugin keeps locked, is saved as the files that it is. */
function unlessDiskFull(error: unknown): false {
  if (hasReason(error, "DISK_FULL")) throw error;
  return false;
}

async function* fileMember(path: string, handle: FileHandle, mode: number): AsyncGenerator<Buffer> {
  try {
    const { size, mtime } = await handle.stat();
    yield tarHeader({ path, type: "File", mode, size, mtime });
    for (let position = 0; position < size; position += CHUNK_BYTES) {
      const length = Math.min(CHUNK_BYTES, size - position);
      const { buffer, bytesRead } = await handle.read(Buffer.alloc(length), 0, length, position);
      if (bytesRead < length) throw new Error(`${path} was cut short while it was read. Try again`);
      yield buffer;
    }
    yield tarPadding(size);
  } finally {
    await handle.close();
  }
}
