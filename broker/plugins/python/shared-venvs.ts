import { existsSync, readdirSync } from "node:fs";
import { mkdir, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { unlessAborted } from "../../base/waiting.js";
import type { Task } from "../process/steps.js";
import { VenvCache } from "./venv-cache.js";

/** No plugin's name begins with a dot. */
const SHARED = ".shared";

/**
 * The environments that several plugins may use. A plugin holds one by a link in its own folder of environments,
 * named after the key, and one that nobody holds is deleted. So the holders are known across restarts.
 */
export class SharedVenvs {
  readonly #envsDir: string;
  readonly #cache: VenvCache;
  /** By key, the work that is making, linking or deleting that environment. It never rejects. */
  readonly #changing = new Map<string, Promise<unknown>>();

  constructor(envsDir: string) {
    this.#envsDir = envsDir;
    this.#cache = new VenvCache(join(envsDir, SHARED));
  }

  /** Gives the plugin the environment of that key, which `fill` makes if no plugin has it yet. */
  async hold(name: string, key: string, task: Task, fill: (dir: string) => Promise<void>): Promise<string> {
    // If the other plugin's install fails or is cancelled, this one makes its own attempt.
    for (let other = this.#changing.get(key); other; other = this.#changing.get(key)) {
      task.progress("Waiting for another plugin with the same requirements");
      await unlessAborted(task.signal, other);
    }
    return this.#change(key, async () => {
      // The operator deletes a plugin's folder of environments to have its libraries installed afresh.
      await this.#dropUnlessHeld(key);
      const venv = this.#cache.find(key) ?? (await this.#cache.make(key, fill));
      const link = join(this.#envsDir, name, key);
      if (!existsSync(link)) {
        await mkdir(join(this.#envsDir, name), { recursive: true, mode: 0o700 });
        await rm(link, { force: true });
        await symlink(join("..", SHARED, key), link);
      }
      return venv;
    });
  }

  /** Deletes the environments that no plugin holds, with any that a daemon was making when it died. */
  async dropUnheld(): Promise<void> {
    const keys = await this.#cache.keys();
    if (keys.length === 0) return;
    const held = this.#heldKeys();
    for (const key of keys) {
      if (!held.has(key) && !this.#changing.has(key))
        await this.#change(key, () => this.#dropUnlessHeld(key));
    }
  }

  async #dropUnlessHeld(key: string): Promise<void> {
    if (!this.#heldKeys().has(key)) await this.#cache.drop(key);
  }

  #heldKeys(): Set<string> {
    const names = entriesOf(this.#envsDir).filter((name) => name !== SHARED);
    return new Set(names.flatMap((name) => entriesOf(join(this.#envsDir, name))));
  }

  #change<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const result = work().finally(() => this.#changing.delete(key));
    this.#changing.set(
      key,
      result.catch(() => {}),
    );
    return result;
  }
}

/** A plugin's folder may be removed at any moment, and a stray file holds nothing. */
function entriesOf(dir: string): string[] {
  try {
    return readdirSync(dir);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return [];
    throw error;
  }
}
