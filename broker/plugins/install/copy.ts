import { existsSync, realpathSync } from "node:fs";
import { copyFile, cp, lstat, mkdir, readlink, realpath, symlink } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { isWithin } from "../../base/paths.js";
import { REQUIREMENTS } from "../manifest/python-entry.js";
import { TENON_DIR } from "./sdk-copy.js";

/** A virtual environment cannot be moved, so the plugin's build makes a new one. */
const NOT_COPIED = new Set([".git", ".venv", "__pycache__", TENON_DIR]);

/** Copies a folder or a file. A link to something inside it points into the copy, and other links are unchanged. */
export async function copyPlugin(source: string, target: string): Promise<void> {
  const root = await realpath(source);
  const links: string[] = [];
  const filter = async (path: string): Promise<boolean> => {
    if (isNeverCopied(path)) return false;
    const isLink = (await lstat(path)).isSymbolicLink();
    if (isLink) links.push(path);
    return !isLink;
  };
  await cp(root, target, { recursive: true, filter });
  for (const link of links) {
    const destination = resolve(dirname(link), await readlink(link));
    const linkText = isWithin(root, destination) ? relative(dirname(link), destination) || "." : destination;
    await symlink(linkText, join(target, relative(root, link)));
  }
}

export function isNeverCopied(path: string): boolean {
  return NOT_COPIED.has(basename(path)) || isBuildOutput(path);
}

/**
 * The output of Cargo or Maven can take gigabytes, and the plugin's build makes it again.
 * A Java plugin that is not built on the SDK may come with its jar.
 */
function isBuildOutput(path: string): boolean {
  const isBeside = (file: string) => existsSync(join(dirname(path), file));
  return basename(path) === "target" && ["Cargo.toml", join(TENON_DIR, "sdk-java")].some(isBeside);
}

/** Copies a single Python file into a folder of its own, so that it does not share another's requirements.txt. */
export async function copyWithRequirements(file: string, folder: string): Promise<void> {
  const requirements = join(dirname(realpathSync(file)), REQUIREMENTS);
  await mkdir(folder);
  await copyFile(file, join(folder, basename(file)));
  if (existsSync(requirements)) await copyFile(requirements, join(folder, REQUIREMENTS));
}
