// What a package holds, and the digest of that.
import { createHash } from "node:crypto";
import { createReadStream, type Dirent } from "node:fs";
import { lstat, readdir, readlink } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";

/** At the top of a package. It is the only file that the digest leaves out. */
export const SIGNATURE_FILE = "tenon.sig";
/** Of files, folders and links in one archive. */
export const MAX_ENTRIES = 50_000;

export interface Entry {
  /** Below the package's folder. */
  readonly path: string;
  readonly kind: "folder" | "file" | "executable" | "link";
  /** Where a link leads. */
  readonly target?: string;
}

/** Decides on one item of a folder, by its path below the root. */
export type Filter = (path: string, item: Dirent) => boolean;

/** All that is below `root`, in an order that depends only on the names. It follows no link. */
export async function listEntries(root: string, includes: Filter = () => true): Promise<Entry[]> {
  const entries: Entry[] = [];
  const walk = async (folder: string): Promise<void> => {
    const items = await readdir(join(root, folder), { withFileTypes: true });
    for (const item of items.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = join(folder, item.name);
      if (!includes(path, item)) continue;
      entries.push(await entryAt(root, path));
      if (item.isDirectory()) await walk(path);
    }
  };
  await walk("");
  return entries;
}

/** The digest of a folder or a single file. */
export async function digestOfPath(path: string, signal: AbortSignal): Promise<string> {
  if ((await lstat(path)).isDirectory()) return digestOf(path, await listEntries(path), signal);
  return digestOf(dirname(path), [await entryAt(dirname(path), basename(path))], signal);
}

/** Hashes a line of JSON for each entry, so that no name can pass for two entries. */
export async function digestOf(
  root: string,
  entries: readonly Entry[],
  signal?: AbortSignal,
): Promise<string> {
  const digest = createHash("sha256");
  for (const { path, kind, target = "" } of entries) {
    if (path === SIGNATURE_FILE && kind === "file") continue;
    const content = holdsBytes(kind) ? await hashOf(join(root, path), signal) : target;
    digest.update(`${JSON.stringify([path, kind, content])}\n`);
  }
  return `sha256:${digest.digest("hex")}`;
}

export function holdsBytes(kind: Entry["kind"]): boolean {
  return kind === "file" || kind === "executable";
}

/** As in Git, all that a mode says of a file is whether its owner may run it. */
export function isExecutable(mode: number): boolean {
  return (mode & 0o100) !== 0;
}

export function invalidPackage(message: string): TenonError {
  return brokerError("INVALID_PACKAGE", message);
}

export function packageTooLarge(what: string, maxBytes: number): TenonError {
  return brokerError("PACKAGE_TOO_LARGE", `${what} is over ${maxBytes} bytes (limits.max_package_bytes)`);
}

export function tooManyEntries(what: string): TenonError {
  return brokerError("PACKAGE_TOO_LARGE", `${what} holds over ${MAX_ENTRIES} files and folders`);
}

async function entryAt(root: string, path: string): Promise<Entry> {
  const file = join(root, path);
  const stats = await lstat(file);
  if (stats.isDirectory()) return { path, kind: "folder" };
  if (stats.isSymbolicLink()) return { path, kind: "link", target: await readlink(file) };
  if (!stats.isFile()) throw invalidPackage(`${file} is not a file, a folder or a symbolic link`);
  return { path, kind: isExecutable(stats.mode) ? "executable" : "file" };
}

async function hashOf(file: string, signal: AbortSignal | undefined): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(file, { signal })) hash.update(chunk);
  return hash.digest("hex");
}
