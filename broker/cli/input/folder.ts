import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Format, formatByExtension } from "../../base/document-formats.js";
import { currentHome } from "../../base/home/home.js";
import { descend, type IgnoreRules, inheritedRules, isIgnored, withIgnoreFile } from "./gitignore.js";

export type SkipReason = "ignored" | "of no known format" | "empty" | "linked or special";

/** A path is relative to the root and has forward slashes. A folder's ends with one, and the root's is empty. */
export type FolderEntry = { readonly path: string } & (
  | { readonly kind: "file"; readonly format: Format }
  | { readonly kind: "skipped"; readonly reason: SkipReason }
  | { readonly kind: "unreadable"; readonly error: unknown }
);

/** Goes through a tree in the order of its names, and follows no link. `root` is a real path. */
export function walkFolder(root: string): Generator<FolderEntry> {
  // The home holds tokens and logs.
  const { root: home } = currentHome();
  const realHome = existsSync(home) ? realpathSync(home) : home;

  function* walk(folder: string, inherited: () => IgnoreRules): Generator<FolderEntry> {
    try {
      const entries = readdirSync(join(root, folder), { withFileTypes: true });
      const rules = withIgnoreFile(inherited(), join(root, folder, ".gitignore"));
      for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
        const name = entry.isDirectory() ? `${entry.name}/` : entry.name;
        const path = folder + name;
        if (entry.name === ".git" || entry.name === ".gitignore") continue;
        if (isIgnored(rules, name) || join(root, folder, entry.name) === realHome) {
          yield { path, kind: "skipped", reason: "ignored" };
        } else if (entry.isDirectory()) yield* walk(path, () => descend(rules, entry.name));
        else if (entry.isFile()) yield describeFile(root, path);
        else yield { path, kind: "skipped", reason: "linked or special" };
      }
    } catch (error) {
      yield { path: folder, kind: "unreadable", error };
    }
  }
  return walk("", () => inheritedRules(root));
}

function describeFile(root: string, path: string): FolderEntry {
  const format = formatByExtension(path);
  if (!format) return { path, kind: "skipped", reason: "of no known format" };
  try {
    const isEmpty = statSync(join(root, path)).size === 0;
    return isEmpty ? { path, kind: "skipped", reason: "empty" } : { path, kind: "file", format };
  } catch (error) {
    return { path, kind: "unreadable", error };
  }
}
