import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, realpath, rename, rm, rmdir, symlink } from "node:fs/promises";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { extract, type ReadEntry } from "tar";
import { messageOf, TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { type Home, homeAt } from "../../base/home/home.js";
import { isWithin } from "../../base/paths.js";
import { openStore } from "../store.js";
import { FORMAT, MANIFEST_FILE, type Manifest } from "./format.js";

export interface Restored {
  readonly manifest: Manifest;
  /** The targets of the links that were not made, by their paths. */
  readonly lostLinks: ReadonlyMap<string, string>;
}

/** Unpacks a backup into a new or empty folder, which stays as it was unless all of the backup is good. */
export async function unpackBackup(
  input: NodeJS.ReadableStream,
  label: string,
  { root }: Home,
): Promise<Restored> {
  const made = await mkdir(root, { recursive: true, mode: 0o700 });
  if ((await readdir(root)).some((name) => name !== "lost+found")) {
    throw brokerError(
      "HOME_NOT_EMPTY",
      `${root} is not empty. Name a new folder, as in "tenon restore FILE FOLDER"`,
    );
  }
  const staging = await realpath(await mkdtemp(join(root, ".restoring-")));
  try {
    const manifest = await unpack(input, staging);
    const lostLinks = await makeLinks(manifest, staging);
    const { databaseFile } = homeAt(staging);
    if (!existsSync(databaseFile)) throw new Error("it has no database");
    // Opening it migrates one from an earlier version, and refuses one from a later.
    await (await openStore(databaseFile)).close();
    for (const name of await readdir(staging)) await rename(join(staging, name), join(root, name));
    await rmdir(staging);
    return { manifest, lostLinks };
  } catch (cause) {
    await rm(made ?? staging, { recursive: true, force: true });
    throw cause instanceof TenonError
      ? cause
      : brokerError("INVALID_BACKUP", `${label} cannot be restored: ${explain(cause)}`, { cause });
  }
}

async function unpack(input: NodeJS.ReadableStream, folder: string): Promise<Manifest> {
  let first: string | undefined;
  const filter = (path: string, entry: unknown): boolean => {
    first ??= path;
    return first === MANIFEST_FILE && ["File", "Directory"].includes((entry as ReadEntry).type);
  };
  // Synchronous, so that nothing is still being written when a failure is cleaned up.
  const unpacker = extract({ cwd: folder, sync: true, strict: true, preserveOwner: false, filter });
  await pipeline(input, createGunzip(), unpacker);
  if (first !== MANIFEST_FILE) throw new Error('it was not made by "tenon backup"');
  const manifest: Manifest = JSON.parse(await readFile(join(folder, MANIFEST_FILE), "utf8"));
  if (manifest.format !== FORMAT)
    throw new Error(`Tenon ${manifest.version} made it, in a format that this version does not know`);
  await rm(join(folder, MANIFEST_FILE));
  return manifest;
}

/** A link into the old home leads into the new one. Linked code is not linked again, since it may be other code here. */
async function makeLinks({ links, home: oldHome }: Manifest, root: string): Promise<Map<string, string>> {
  const lost = new Map<string, string>();
  for (const [path, text] of Object.entries(links)) {
    const link = resolve(root, path);
    if (!isWithin(root, await realpath(dirname(link)))) throw new Error(`${path} lies outside the home`);
    const oldFolder = dirname(resolve(oldHome, path));
    const target = resolve(oldFolder, text);
    if (isWithin(oldHome, target))
      await symlink(isAbsolute(text) ? relative(oldFolder, target) || "." : text, link);
    else if (dirname(path) !== "plugins" && existsSync(target)) await symlink(target, link);
    else lost.set(path, target);
  }
  return lost;
}

function explain(error: unknown): string {
  const { code } = error as NodeJS.ErrnoException;
  if (code === "Z_BUF_ERROR") return "it is cut short";
  return code === "Z_DATA_ERROR" || code?.startsWith("TAR_BAD")
    ? 'it is damaged, or was not made by "tenon backup"'
    : messageOf(error);
}
