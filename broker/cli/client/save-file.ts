// Saves a file that the daemon streams.
import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { lstat, open, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { FileChunk } from "#gen/archive";
import { messageOf, TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { usageError } from "../terminal/failure.js";
import { print, write } from "../terminal/output.js";
import { withProgress } from "../terminal/progress.js";

export async function save(
  chunks: AsyncIterable<FileChunk>,
  file: string,
  options: { force?: boolean },
): Promise<void> {
  async function* bytes(): AsyncGenerator<Uint8Array> {
    for await (const { data } of withProgress(chunks, (chunk) => chunk.progress)) yield data;
  }
  if (file === "-") for await (const data of bytes()) await write(process.stdout, data);
  else {
    await writeWholeFile(file, bytes(), options);
    await print(`Saved ${file}`);
  }
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Writes a file that only its owner can read, and that appears whole or not at all. */
async function writeWholeFile(
  path: string,
  bytes: AsyncIterable<Uint8Array>,
  { force = false }: { force?: boolean },
): Promise<void> {
  const existing = await lstat(path).catch(() => undefined);
  if (existing && !existing.isFile()) throw usageError(`${path} is not a regular file`);
  if (existing && !force) throw usageError(`${path} exists. Pass --force to replace it`);
  // SQLite would apply that log to the new file, and damage it.
  if (await lstat(`${path}-wal`).catch(() => undefined)) {
    throw usageError(`${path} is a database in use, or one that was not closed: ${path}-wal lies beside it`);
  }
  const partial = join(dirname(path), `.tenon-${randomUUID()}.partial`);
  const abandon = (signal: NodeJS.Signals): void => {
    rmSync(partial, { force: true });
    process.kill(process.pid, signal);
  };
  for (const signal of SIGNALS) process.once(signal, abandon);
  try {
    await writeFile(partial, bytes, { flag: "wx", mode: 0o600 });
    await syncToDisk(partial);
    await rename(partial, path);
    await syncToDisk(dirname(path));
  } catch (cause) {
    await rm(partial, { force: true }).catch(() => {});
    if (cause instanceof TenonError) throw cause;
    const message = `Cannot write ${path}: ${messageOf(cause).replace(partial, path)}`;
    throw brokerError("CANNOT_WRITE", message, { cause });
  } finally {
    for (const signal of SIGNALS) process.off(signal, abandon);
  }
}

async function syncToDisk(path: string): Promise<void> {
  const handle = await open(path);
  await handle.sync().finally(() => handle.close());
}
