import { existsSync, realpathSync } from "node:fs";
import { lstat, mkdir, mkdtemp, readdir, rm, symlink } from "node:fs/promises";
import { basename, join } from "node:path";

/**
 * A folder of virtual environments, by key. A virtual environment cannot be moved, so each is made in a folder with
 * a unique name, and published by a link that is named after its key. So none is ever seen half made, even where
 * several daemons share the folder.
 */
export class VenvCache {
  readonly #dir: string;

  constructor(dir: string) {
    this.#dir = dir;
  }

  find(key: string): string | undefined {
    const link = join(this.#dir, key);
    return existsSync(link) ? realpathSync(link) : undefined;
  }

  async make(key: string, fill: (dir: string) => Promise<void>): Promise<string> {
    await mkdir(this.#dir, { recursive: true, mode: 0o700 });
    const link = join(this.#dir, key);
    const dir = await mkdtemp(join(realpathSync(this.#dir), `${key}-`));
    try {
      await fill(dir);
      // Somebody may have deleted what an earlier link pointed to.
      if (!existsSync(link)) await rm(link, { force: true });
      await symlink(basename(dir), link);
      return dir;
    } catch (error) {
      await rm(dir, { recursive: true, force: true });
      const madeMeanwhile = this.find(key);
      if (madeMeanwhile) return madeMeanwhile;
      throw error;
    }
  }

  /** Deletes every environment that contains none of the paths. */
  async keepOnly(paths: readonly string[]): Promise<void> {
    const kept = new Set(paths.flatMap((path) => path.split("/")));
    // A key sorts before its folder, so the link is gone before the folder is touched.
    for (const entry of await this.#entries()) {
      if (!kept.has(basename(this.find(entry) ?? entry))) await this.#delete(entry);
    }
  }

  /** The keys of its environments, finished or not. */
  async keys(): Promise<string[]> {
    return [...new Set((await this.#entries()).map(keyOf))];
  }

  async drop(key: string): Promise<void> {
    for (const entry of await this.#entries()) if (keyOf(entry) === key) await this.#delete(entry);
  }

  /** Deletes what a daemon was making when it died. */
  async dropUnfinished(olderThanMs: number): Promise<void> {
    for (const entry of await this.#entries()) {
      const key = keyOf(entry);
      if (key === entry || basename(this.find(key) ?? "") === entry) continue;
      const stats = await lstat(join(this.#dir, entry)).catch(() => undefined);
      if (stats && stats.mtimeMs < Date.now() - olderThanMs) await this.#delete(entry);
    }
  }

  async #entries(): Promise<string[]> {
    return existsSync(this.#dir) ? (await readdir(this.#dir)).sort() : [];
  }

  #delete(entry: string): Promise<void> {
    return rm(join(this.#dir, entry), { recursive: true, force: true });
  }
}

function keyOf(entry: string): string {
  return entry.split("-")[0] ?? entry;
}
