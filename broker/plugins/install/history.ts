// What is kept about an installed plugin: where its code came from, and the code that it replaced.
import { existsSync, lstatSync, readFileSync, writeFileSync } from "node:fs";
import { rm, rmdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { SecretSource } from "../../base/config/secrets.js";
import type { Origin } from "./origin.js";

/** What was fetched, and from where. */
export interface Receipt {
  readonly origin: Origin;
  readonly digest: string;
  /** A commit, or a registry's version. */
  readonly resolved?: string | undefined;
  /** It is kept so that a rollback can check it against the keys that are allowed by then. */
  readonly signature?: string | undefined;
  readonly signer?: string | undefined;
}

/** One version of a plugin, as it was installed. */
export interface Release {
  /** Its place, relative to the plugins folder. */
  readonly entry: string;
  /** The version in its files, and the one in its Hello. */
  readonly statedVersion?: string | undefined;
  readonly helloVersion?: string | undefined;
  /** A link, a mount, and code that was put there by hand have none. */
  readonly receipt?: Receipt | undefined;
  readonly secretsFrom?: SecretSource | undefined;
}

export interface History {
  readonly current: Release;
  readonly previous?: Release | undefined;
}

/** The previous release's code, in a history's folder. */
export const PREVIOUS_CODE = "previous";
const HISTORY_FILE = "history.json";

/** It lies in the plugins folder, so that code gets there by a rename. Discovery skips it for its dot. */
export function historyDir(pluginsDir: string, name: string): string {
  return join(pluginsDir, ".history", name);
}

/** A file that is damaged counts as none, since it must not keep a plugin from being listed or replaced. */
export function readHistory(dir: string): History | undefined {
  try {
    const history: History = JSON.parse(readFileSync(join(dir, HISTORY_FILE), "utf8"));
    return typeof history.current.entry === "string" ? history : undefined;
  } catch {
    return undefined;
  }
}

/** Only its owner may read it, since an origin may hold the password that an update needs. */
export function writeHistory(dir: string, history: History): void {
  writeFileSync(join(dir, HISTORY_FILE), JSON.stringify(history), { mode: 0o600, flush: true });
}

/** Returns undefined if other code has taken the place of what was installed, as during `plugin dev`. */
export function historyOf(
  pluginsDir: string,
  { name, path }: { name: string; path: string },
): History | undefined {
  const history = readHistory(historyDir(pluginsDir, name));
  if (!history || join(pluginsDir, history.current.entry) !== path) return undefined;
  const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  // A copy never holds .git, so that is someone's own checkout, which a rollback must not delete.
  return (isLink || existsSync(join(path, ".git"))) && history.current.receipt ? undefined : history;
}

export async function removeHistory(pluginsDir: string, name: string): Promise<void> {
  const dir = historyDir(pluginsDir, name);
  await rm(dir, { recursive: true, force: true });
  // This fails, as it should, while other plugins have a history.
  await rmdir(dirname(dir)).catch(() => {});
}

export function versionOf({ statedVersion, helloVersion }: Release): string {
  return statedVersion ?? helloVersion ?? "";
}
