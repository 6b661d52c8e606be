import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { basename, join } from "node:path";

/** The folder in which new code is prepared, and replaced code is kept until the new version has started. */
export class Staging {
  readonly #dir: string;
  readonly #replacedDir: string;

  /** Puts back what an earlier daemon was replacing when it died. */
  constructor(pluginsDir: string) {
    this.#dir = join(pluginsDir, ".staging");
    this.#replacedDir = join(this.#dir, "replaced");
    for (const entry of existsSync(this.#replacedDir) ? readdirSync(this.#replacedDir) : []) {
      rmSync(join(pluginsDir, entry), { recursive: true, force: true });
      renameSync(join(this.#replacedDir, entry), join(pluginsDir, entry));
    }
    rmSync(this.#dir, { recursive: true, force: true });
  }

  async newFolder(): Promise<string> {
    await mkdir(this.#dir, { recursive: true });
    return mkdtemp(join(this.#dir, "new-"));
  }

  /** Puts new code in place and returns the undo. Both are synchronous, so discovery never finds the plugin missing. */
  swap(staged: string, target: string, replaced: string | undefined): () => void {
    const aside = (path: string): string => join(this.#replacedDir, basename(path));
    mkdirSync(this.#replacedDir, { recursive: true });
    if (replaced) renameSync(replaced, aside(replaced));
    renameSync(staged, target);
    return () => {
      renameSync(target, staged);
      if (replaced) renameSync(aside(replaced), replaced);
    };
  }

  async clear(): Promise<void> {
    // It is renamed first, so that the next daemon never restores code that is half deleted.
    if (existsSync(this.#replacedDir)) await rename(this.#replacedDir, join(this.#dir, "discarded"));
    await rm(this.#dir, { recursive: true, force: true });
  }
}
