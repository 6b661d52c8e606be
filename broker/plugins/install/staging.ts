import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Config } from "../../base/config/config.js";
import type { SecretSource } from "../../base/config/secrets.js";
import { type History, historyDir, PREVIOUS_CODE, readHistory, writeHistory } from "./history.js";

/** New code that is in place on trial. Only the first call of either method has an effect. */
export interface Swap {
  commit(): void;
  undo(): void;
}

interface SwapRequest {
  readonly name: string;
  readonly staged: string;
  readonly target: string;
  readonly replaced: string | undefined;
}

/** What undoes a swap: its paths, relative to the plugins folder, and the plugin's earlier settings. */
interface UndoRecord extends SwapRequest {
  readonly enabled: boolean | undefined;
  readonly secretsFrom: SecretSource | undefined;
}

const UNDO_FILE = "undo.json";
const COMMITTED_FILE = "committed.json";
const OLD_CODE = "old";
const NEW_HISTORY = "history";

/**
 * Gives each install a folder in which its code is prepared, and the code that it replaces is kept. A swap counts
 * only once its undo record is renamed, so a daemon that dies earlier leaves the next one the old version. One that
 * dies later leaves it the new version's history to put in place.
 */
export class Staging {
  readonly #pluginsDir: string;
  readonly #dir: string;
  readonly #config: Config;

  /** Undoes or finishes the swaps that an earlier daemon left open. */
  constructor(pluginsDir: string, config: Config) {
    this.#pluginsDir = pluginsDir;
    this.#dir = join(pluginsDir, ".staging");
    this.#config = config;
    for (const entry of entriesOf(this.#dir)) this.#settle(join(this.#dir, entry));
    // Tenon 0.1.0 kept replaced code here, with no record.
    const unrecorded = join(this.#dir, "replaced");
    for (const entry of entriesOf(unrecorded)) {
      rmSync(join(pluginsDir, entry), { recursive: true, force: true });
      renameSync(join(unrecorded, entry), join(pluginsDir, entry));
    }
    rmSync(this.#dir, { recursive: true, force: true });
  }

  /** Runs an install with a folder of its own, which is deleted afterwards. */
  async withFolder<Result>(install: (folder: string) => Promise<Result>): Promise<Result> {
    mkdirSync(this.#dir, { recursive: true });
    const folder = mkdtempSync(join(this.#dir, "install-"));
    try {
      return await install(folder);
    } finally {
      // If this throws, the folder stays with the old code in it, for the next daemon to put back.
      this.#settle(folder);
      await rm(folder, { recursive: true, force: true });
      if (existsSync(this.#dir) && entriesOf(this.#dir).length === 0) rmdirSync(this.#dir);
    }
  }

  /**
   * Puts new code in place. This and the undo are synchronous, so discovery never finds the plugin missing.
   * `history` is asked for at the commit, when the new version has said Hello.
   */
  swap(folder: string, { name, staged, target, replaced }: SwapRequest, history: () => History): Swap {
    const { enabled, secretsFrom } = this.#config.plugin(name);
    const inPlugins = (path: string): string => relative(this.#pluginsDir, path);
    const record: UndoRecord = {
      name,
      staged: inPlugins(staged),
      target: inPlugins(target),
      replaced: replaced && inPlugins(replaced),
      enabled,
      secretsFrom,
    };
    const file = join(folder, UNDO_FILE);
    writeFileSync(`${file}.new`, JSON.stringify(record), { flush: true });
    renameSync(`${file}.new`, file);
    if (replaced) renameSync(replaced, join(folder, OLD_CODE));
    renameSync(staged, target);
    const commit = (): void => {
      if (!existsSync(file)) return;
      mkdirSync(join(folder, NEW_HISTORY), { recursive: true });
      writeHistory(join(folder, NEW_HISTORY), history());
      renameSync(file, join(folder, COMMITTED_FILE));
      this.#finish(folder);
    };
    return { commit, undo: () => this.#undo(folder) };
  }

  #settle(folder: string): void {
    this.#undo(folder);
    this.#finish(folder);
  }

  /** Replaces the plugin's history after a commit. It can be run again from any point. */
  #finish(folder: string): void {
    const [file, history] = [join(folder, COMMITTED_FILE), join(folder, NEW_HISTORY)];
    if (!existsSync(file) || !existsSync(history)) return;
    const { name }: UndoRecord = JSON.parse(readFileSync(file, "utf8"));
    const [oldCode, place] = [join(folder, OLD_CODE), historyDir(this.#pluginsDir, name)];
    if (isThere(oldCode) && readHistory(history)?.previous) renameSync(oldCode, join(history, PREVIOUS_CODE));
    if (isThere(place)) renameSync(place, join(folder, "old-history"));
    mkdirSync(dirname(place), { recursive: true });
    renameSync(history, place);
  }

  /** Each step checks whether it is due, since a daemon may have died at any point of the swap or of its undo. */
  #undo(folder: string): void {
    const file = join(folder, UNDO_FILE);
    if (!existsSync(file)) return;
    const record: UndoRecord = JSON.parse(readFileSync(file, "utf8"));
    const { name, replaced, enabled, secretsFrom } = record;
    const staged = join(this.#pluginsDir, record.staged);
    const target = join(this.#pluginsDir, record.target);
    const oldCode = join(folder, OLD_CODE);
    if (!isThere(staged) && isThere(target)) renameSync(target, staged);
    if (replaced && isThere(oldCode)) renameSync(oldCode, join(this.#pluginsDir, replaced));
    const now = this.#config.plugin(name);
    if (!isDeepStrictEqual(now.secretsFrom, secretsFrom))
      this.#config.setPluginSecretsFrom(name, secretsFrom);
    // An install only ever enables a plugin. If it is disabled now, the operator has unloaded it meanwhile.
    if (enabled === false && now.enabled !== false) this.#config.setPluginEnabled(name, false);
    rmSync(file);
  }
}

function entriesOf(dir: string): string[] {
  return existsSync(dir) ? readdirSync(dir) : [];
}

/** Unlike existsSync, this counts a link whose target is gone. */
function isThere(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}
