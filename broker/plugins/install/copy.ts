import { existsSync } from "node:fs";
import { cp, lstat, readlink, realpath, symlink } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { isWithin } from "../../base/paths.js";

/** A virtual environment cannot be moved, so the plugin's build makes a new one. */
const NOT_COPIED = new Set([".git", ".venv", "__pycache__"]);

/** Copies a folder or a file. Links within it lead within the copy, and the others lead where they did. */
export async function copyPlugin(source: string, target: string): Promise<void> {
  const root = await realpath(source);
  const links: string[] = [];
  const filter = async (path: string): Promise<boolean> => {
    if (NOT_COPIED.has(basename(path)) || isCargoOutput(path)) return false;
    const isLink = (await lstat(path)).isSymbolicLink();
    if (isLink) links.push(path);
    return !isLink;
  };
  await cp(root, target, { recursive: true, filter });
  for (const link of links) {
    const goal = resolve(dirname(link), await readlink(link));
    const spelling = isWithin(root, goal) ? relative(dirname(link), goal) || "." : goal;
    await symlink(spelling, join(target, relative(root, link)));
  }
}

/** It can take gigabytes, and the plugin's build makes it again. */
function isCargoOutput(path: string): boolean {
  return basename(path) === "target" && existsSync(join(dirname(path), "Cargo.toml"));
}
