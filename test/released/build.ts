import { execFileSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { BUILDS, CHECKOUT, RELEASES, type Release } from "./releases.js";

const SQLITE = "node_modules/sqlite3";
const SQLITE_BINARY = join(SQLITE, "build/Release/node_sqlite3.node");

/** Runs before the tests, and builds each release that has not been built yet. */
export default function buildReleases(): void {
  mkdirSync(BUILDS, { recursive: true });
  // Where .tools is a link, the checkout's own rule misses it, and the linters would read the releases.
  writeFileSync(join(BUILDS, ".gitignore"), "*\n");
  for (const release of RELEASES) if (!existsSync(release.root)) build(release);
}

/** The folder gets its name only at the end, so that a build that was cut short is never taken as whole. */
function build(release: Release): void {
  console.log(`Building release ${release.version} in ${release.root}. This is done once.`);
  const dir = mkdtempSync(join(BUILDS, "building-"));
  const npm = (...args: string[]) => execFileSync("npm", args, { cwd: dir, stdio: "inherit" });
  try {
    execFileSync("tar", ["-xm"], { cwd: dir, input: sourceOf(release) });
    npm("ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund");
    if (sqliteVersion(dir) === sqliteVersion(CHECKOUT) && existsSync(join(CHECKOUT, SQLITE_BINARY))) {
      // Compiling the same version again would take minutes.
      cpSync(join(CHECKOUT, SQLITE_BINARY), join(dir, SQLITE_BINARY));
    } else {
      npm("rebuild", "sqlite3");
    }
    npm("run", "--silent", "build");
    renameSync(dir, release.root);
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}

function sourceOf({ version, commit }: Release): Buffer {
  try {
    return execFileSync("git", ["archive", commit], { cwd: CHECKOUT, maxBuffer: 2 ** 28 });
  } catch (cause) {
    const hint = "If this clone is shallow, run: git fetch --unshallow";
    throw new Error(`Cannot read commit ${commit}, which is release ${version}. ${hint}`, { cause });
  }
}

function sqliteVersion(root: string): string {
  return JSON.parse(readFileSync(join(root, SQLITE, "package.json"), "utf8")).version;
}
