import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { basename, join } from "node:path";

/** Where new code is gathered, and replaced code waits until its successor has started. */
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

  /** Gives the function that undoes it. Neither yields, so discovery never finds the plugin missing. */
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
    // Code that is half deleted must never be put back.
    if (existsSync(this.#replacedDir)) await rename(this.#replacedDir, join(this.#dir, "discarded"));
    await rm(this.#dir, { recursive: true, force: true });
  }
}
