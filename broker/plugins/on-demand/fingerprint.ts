import { hash } from "node:crypto";
import { readdir, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Config } from "../../base/config/config.js";
import { VERSION } from "../../base/version.js";
import { LEFT_OUT, MAX_ENTRIES, SHARED } from "../install/snapshots.js";
import type { Manifest } from "../manifest/manifest.js";

/** Changes when a plugin's code or config does, and so when its tools may have. It reads no file. */
export async function fingerprintOf(
  code: string,
  { name, dir, entry }: Manifest,
  config: Config,
): Promise<string> {
  // What it runs may lie outside its folder, or among what a build has made.
  const named =
    entry.kind === "command"
      ? entry.command
      : [entry.kind === "node" ? entry.module : (entry.target ?? code)];
  const stamps: string[] = [];
  const stamp = async (path: string): Promise<boolean> => {
    const stats = await stat(path).catch(() => undefined);
    if (stats?.isFile()) stamps.push(`${path} ${stats.size} ${stats.mtimeMs} ${stats.ino}`);
    return stats?.isDirectory() ?? false;
  };
  for (const word of named) await stamp(resolve(dir, word));
  // The loop also reaches the paths that are added while it runs.
  const paths = [code];
  for (const path of paths) {
    if (!(await stamp(path))) continue;
    const names = (await readdir(path).catch(() => [])).filter((it) => !LEFT_OUT.has(it) && !SHARED.has(it));
    paths.push(
      ...names
        .sort()
        .slice(0, MAX_ENTRIES - paths.length)
        .map((it) => join(path, it)),
    );
  }
  const { configJson } = config.plugin(name);
  return hash("sha256", JSON.stringify([VERSION, entry, configJson, config.settingsJson, stamps]));
}
