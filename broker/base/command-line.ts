import { statSync } from "node:fs";
import { delimiter, resolve } from "node:path";

/** A command in a manifest. */
export const COMMAND_SCHEMA = {
  type: "array",
  minItems: 1,
  items: { type: "string" },
  description: "a list, such as [npx, -y, some-package], with each argument as its own item",
};

/**
 * Whether what was given as a program, to be run in `cwd`, is a whole command line. A path may have spaces in it,
 * and may name a program that is yet to be built, so a space alone does not settle it.
 */
export function holdsArguments(program: string, cwd: string): boolean {
  const [first = "", ...rest] = program.trim().split(/\s+/);
  if (rest.length === 0 || isProgram(program, cwd)) return false;
  return !program.includes("/") || isProgram(first, cwd) || rest.some((word) => /^(--?\w|@)/.test(word));
}

function isProgram(name: string, cwd: string): boolean {
  const folders = name.includes("/") ? ["."] : (process.env.PATH ?? "").split(delimiter);
  return folders.some((folder) => {
    try {
      return statSync(resolve(cwd, folder, name)).isFile();
    } catch {
      // A long command line is too long for a file's name, which is an error of its own.
      return false;
    }
  });
}
