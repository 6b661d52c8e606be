import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import { decode } from "#decode";

/** The patterns of one file, and the path from its folder to the one that is being read. */
interface Layer {
  readonly patterns: Ignore;
  readonly prefix: string;
}

/** The rules that hold in one folder, nearest first. */
export type IgnoreRules = readonly Layer[];

/** The data of version control, and what macOS and Office leave beside a file, under its extension. */
const NEVER_DOCUMENTS = [".git", ".hg/", ".svn/", "._*", "~$*"];

function newPatterns(): Ignore {
  // Git goes by the file system, and only that of Linux usually tells the cases apart.
  return ignore({ ignorecase: process.platform !== "linux", allowRelativePaths: true });
}

/** A folder's name ends with a slash. As in Git, the nearest file that has a matching pattern decides. */
export function isIgnored(rules: IgnoreRules, name: string): boolean {
  for (const { patterns, prefix } of rules) {
    const { ignored, unignored } = patterns.test((prefix + name).normalize());
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** The rules for a subfolder that is not ignored, before its own .gitignore is added. */
export function descend(rules: IgnoreRules, name: string): IgnoreRules {
  return rules.map(({ patterns, prefix: above }) => {
    const prefix = `${above}${name}/`.normalize();
    if (!patterns.ignores(prefix)) return { patterns, prefix };
    // A nearer file took the folder back, so these patterns must not hold it against what is inside.
    const takeBack = `!/${prefix.replace(/[^/]+/g, "*")}`;
    return { patterns: newPatterns().add(patterns).add(takeBack), prefix };
  });
}

/** Throws if the file is there and cannot be read, since it may name what must not be imported. */
export function withIgnoreFile(rules: IgnoreRules, file: string): IgnoreRules {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return rules;
  const text = decode(readFileSync(file), { isLenient: true }).normalize();
  // Among ordinary lines, a lone carriage return is part of a pattern, as in the "Icon" file of macOS.
  const lines = text.split(text.includes("\n") ? /\r?\n/ : "\r");
  return [{ patterns: newPatterns().add(lines), prefix: "" }, ...rules];
}

/** The rules that a folder has from the repository around it, before its own .gitignore is added. */
export function inheritedRules(root: string): IgnoreRules {
  const builtIn = [{ patterns: newPatterns().add(NEVER_DOCUMENTS), prefix: "" }];
  let folder = root;
  while (!existsSync(join(folder, ".git"))) {
    if (folder === dirname(folder)) return builtIn;
    folder = dirname(folder);
  }
  // In a linked worktree or a submodule, .git is a file.
  const exclude = join(folder, ".git", "info", "exclude");
  let rules = existsSync(exclude) ? withIgnoreFile(builtIn, exclude) : builtIn;
  for (const name of relative(folder, root).split(sep).filter(Boolean)) {
    rules = withIgnoreFile(rules, join(folder, ".gitignore"));
    // A folder that the repository ignores is no part of it, and was asked for by name.
    if (isIgnored(rules, `${name}/`)) return builtIn;
    rules = descend(rules, name);
    folder = join(folder, name);
  }
  return rules;
}
