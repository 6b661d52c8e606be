import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import ignore from "ignore";
import { decode } from "#decode";

/** Each file's path within the plugin, and a stamp that differs after any write or chmod. */
type Snapshot = ReadonlyMap<string, string>;

const POLL_MS = 200;
/** What tools and editors keep beside the source, in the syntax of .gitignore. */
const NEVER_SOURCE = [
  ".*",
  "node_modules/",
  "__pycache__/",
  "*.egg-info/",
  "/target/",
  "/venv/",
  "*~",
  "\\#*#",
];

/**
 * Tells an author's edits from what a build writes. It compares snapshots, since an event from the file
 * system may come late, and then does not say whether its write happened during the build.
 */
export class Changes {
  readonly #root: string;
  #seen: Snapshot;
  /** Changed while no build ran. */
  readonly #sources = new Set<string>();
  /** Left alone by the last build, so most likely not its output. */
  #untouched = new Set<string>();
  #editedDuringBuild: string[] = [];

  constructor(root: string) {
    this.#root = root;
    this.#seen = snapshot(root);
  }

  /** Call this after each build. What changed since it began is its output, unless that is known to be source. */
  built(): void {
    const changed = this.#look();
    this.#editedDuringBuild = [...changed].filter(
      (path) => this.#sources.has(path) || this.#untouched.has(path),
    );
    this.#untouched = new Set([...this.#seen.keys()].filter((path) => !changed.has(path)));
    // A build that rewrites a source, as a formatter does, costs one more build, and not one for ever.
    for (const path of this.#editedDuringBuild) this.#sources.delete(path);
  }

  /** The files of the next edit, once the writing has paused. */
  async next(signal: AbortSignal): Promise<string[]> {
    const edited = new Set(this.#editedDuringBuild.splice(0));
    for (;;) {
      await sleep(POLL_MS, undefined, { signal });
      const changed = this.#look();
      if (changed.size === 0 && edited.size > 0) return [...edited];
      for (const path of changed) {
        edited.add(path);
        this.#sources.add(path);
      }
    }
  }

  #look(): Set<string> {
    const before = this.#seen;
    const now = snapshot(this.#root);
    this.#seen = now;
    return new Set([...before.keys(), ...now.keys()].filter((path) => before.get(path) !== now.get(path)));
  }
}

function snapshot(root: string): Snapshot {
  const stamps = new Map<string, string>();
  const stamp = (path: string, file: string): void => {
    const stats = unlessGone(() => statSync(file));
    if (stats?.isFile()) stamps.set(path, `${stats.ino} ${stats.mode} ${stats.size} ${stats.mtimeMs}`);
  };
  const ignored = ignore().add(NEVER_SOURCE);
  const gitignore = join(root, ".gitignore");
  if (existsSync(gitignore))
    ignored.add(unlessGone(() => decode(readFileSync(gitignore), { isLenient: true })) ?? "");
  const walk = (folder: string): void => {
    for (const entry of unlessGone(() => readdirSync(join(root, folder), { withFileTypes: true })) ?? []) {
      const path = folder + entry.name + (entry.isDirectory() ? "/" : "");
      if (ignored.ignores(path)) continue;
      if (entry.isDirectory()) walk(path);
      else stamp(path, join(root, path));
    }
  };
  // One of the two finds nothing: a plugin is a single file or a folder.
  stamp(basename(root), root);
  walk("");
  return stamps;
}

/** Files come and go while they are looked at, and one that cannot be read is as good as absent. */
function unlessGone<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
