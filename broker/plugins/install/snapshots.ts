import { constants, existsSync, realpathSync, rmSync, type Stats } from "node:fs";
import { copyFile, lstat, mkdir, mkdtemp, readdir, readlink, rm, symlink } from "node:fs/promises";
import { basename, delimiter, dirname, join, relative, resolve } from "node:path";
import type { Home } from "../../base/home/home.js";
import { isWithin } from "../../base/paths.js";
import type { CodeSnapshot, LaunchPlan } from "../runtime/launch.js";
import { TENON_DIR } from "./sdk-copy.js";

export const MAX_ENTRIES = 2000;
const MAX_BYTES = 64 * 2 ** 20;
export const LEFT_OUT = new Set([".git", "__pycache__"]);
/** These are large, so a snapshot links to them. */
export const SHARED = new Set(["node_modules", ".venv", "venv", "target", TENON_DIR]);

class Snapshot implements CodeSnapshot {
  readonly dir: string;
  /** The plugin's folder or single file, as the plan names it. */
  readonly #code: string;
  readonly #realCode: string;
  readonly #copy: string;
  /** By path below the plugin's own. */
  readonly #files = new Map<string, Stats>();
  #entries = 0;
  #bytes = 0;

  constructor(dir: string, code: string) {
    this.dir = dir;
    this.#code = code;
    this.#realCode = realpathSync(code);
    this.#copy = join(dir, basename(code));
  }

  /** Copies the code, or the part of it at `path`. Throws if it is too large. */
  async fill(path = ""): Promise<void> {
    const from = join(this.#realCode, path);
    const to = join(this.#copy, path);
    const stats = await lstat(from);
    this.#bytes += stats.size;
    if (++this.#entries > MAX_ENTRIES || this.#bytes > MAX_BYTES) throw new Error("The code is too large");
    if (SHARED.has(basename(path))) await symlink(from, to);
    else if (stats.isSymbolicLink())
      await symlink(this.#inCopy(resolve(dirname(from), await readlink(from))), to);
    else if (stats.isFile()) {
      await copyFile(from, to, constants.COPYFILE_FICLONE);
      this.#files.set(path, stats);
    } else if (stats.isDirectory()) {
      await mkdir(to);
      for (const entry of await readdir(from)) if (!LEFT_OUT.has(entry)) await this.fill(join(path, entry));
    }
  }

  async restore(plan: LaunchPlan): Promise<LaunchPlan> {
    const { manifest, command, confinement } = plan;
    if (plan.runsSnapshot || !(await this.#isOutdated())) return plan;
    const [program, ...args] = command;
    // An editable install leads to the plugin's own folder, so the copy has to come before it.
    const pythonPath = [join(this.#copy, "src"), this.#copy, manifest.env.PYTHONPATH ?? []].flat();
    const env = manifest.entry.kind === "python" && { PYTHONPATH: pythonPath.join(delimiter) };
    return {
      ...plan,
      runsSnapshot: true,
      manifest: { ...manifest, dir: this.#inCopy(manifest.dir), env: { ...manifest.env, ...env } },
      command: [this.#inCopy(program), ...args.map((arg) => this.#inCopy(arg))],
      confinement: confinement && { ...confinement, read: [...confinement.read, this.#copy] },
    };
  }

  /** A new file is no change, since the old code cannot depend on it. */
  async #isOutdated(): Promise<boolean> {
    if (!existsSync(this.#code) || realpathSync(this.#code) !== this.#realCode) return true;
    for (const [path, { size, mtimeMs, ino, mode }] of this.#files) {
      const now = await lstat(join(this.#realCode, path)).catch(() => undefined);
      if (now?.size !== size || now.mtimeMs !== mtimeMs || now.ino !== ino || now.mode !== mode) return true;
    }
    return false;
  }

  /** Any text but an absolute path into the plugin's code is returned unchanged. */
  #inCopy(text: string): string {
    const root = [this.#code, this.#realCode].find((code) => text === code || text.startsWith(`${code}/`));
    return root ? join(this.#copy, relative(root, text)) : text;
  }
}

/** The snapshots of the plugins that this daemon has started. */
export class Snapshots {
  readonly #home: Home;
  readonly #dir: string;

  constructor(home: Home) {
    this.#home = home;
    this.#dir = join(home.runDir, "snapshots");
    rmSync(this.#dir, { recursive: true, force: true });
  }

  /** Deletes the plugin's snapshots that are not `inUse`, and takes a new one if the code can be copied. */
  async take(name: string, code: string, inUse: readonly CodeSnapshot[]): Promise<CodeSnapshot | undefined> {
    const parent = join(this.#dir, name);
    let dir: string | undefined;
    try {
      // Reading the home's lock file would release the lock.
      if (isWithin(realpathSync(code), realpathSync(this.#home.root))) return undefined;
      await mkdir(parent, { recursive: true });
      for (const path of (await readdir(parent)).map((entry) => join(parent, entry))) {
        if (!inUse.some((kept) => kept.dir === path)) await rm(path, { recursive: true, force: true });
      }
      dir = await mkdtemp(join(parent, "code-"));
      const snapshot = new Snapshot(dir, code);
      await snapshot.fill();
      return snapshot;
    } catch {
      // Large or unreadable code, or a full disk, must not keep the plugin from starting.
      if (dir) await rm(dir, { recursive: true, force: true });
      return undefined;
    }
  }

  remove(name: string): Promise<void> {
    return rm(join(this.#dir, name), { recursive: true, force: true });
  }
}
