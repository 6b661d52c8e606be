import { mkdirSync, statSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import type { Home } from "../../base/home/home.js";

/** Puts a link to a plugin where discovery looks first, and gives the link's path. */
export function linkIntoHome(home: Home, name: string, source: string): string {
  const link = join(home.pluginsDir, statSync(source).isDirectory() ? name : basename(source));
  mkdirSync(home.pluginsDir, { recursive: true, mode: 0o700 });
  symlinkSync(source, link);
  return link;
}
