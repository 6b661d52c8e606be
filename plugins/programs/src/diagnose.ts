// Explains why a program cannot run, where the system would say "no such file" or run it wrongly.
import { constants, existsSync } from "node:fs";
import { access, open, stat } from "node:fs/promises";
import { basename, delimiter, join } from "node:path";
import type { Program } from "./settings.js";

const SHELLS = ["sh", "bash", "dash", "ksh", "zsh"];
const HEAD_BYTES = 512;
const DEFAULT_PATH = "/usr/bin:/bin";

/** What is wrong with the program, if anything. */
export async function diagnose({ run, env }: Program, pluginName: string): Promise<string | undefined> {
  const [program, argument] = run;
  const path = await locate(program, env.PATH ?? process.env.PATH ?? DEFAULT_PATH);
  if (!path) return notFound(program) + sandboxHint(pluginName);
  if (!(await isFile(path))) return `${program} is not a file`;
  if (!(await isExecutable(path))) return `${program} may not be run; make it executable with chmod +x`;

  // Other interpreters take CRLF and a byte order mark in a script that they are given by name.
  if (SHELLS.includes(basename(program)) && argument && (await isFile(argument)))
    return encodingProblem(argument, await firstLine(argument));
  const line = await firstLine(path);
  if (!/^\uFEFF?#!/.test(line)) return undefined;
  const problem = encodingProblem(program, line);
  const interpreter = /^#!\s*(\S+)/.exec(line)?.[1];
  if (problem || !interpreter || existsSync(interpreter)) return problem;
  return `the interpreter ${interpreter} in the first line of ${program} was not found${sandboxHint(pluginName)}`;
}

/** Text to follow a message about a missing file. It is empty outside the sandbox. */
export function sandboxHint(pluginName: string): string {
  if (process.env.TENON_SANDBOX !== "strict") return "";
  return `. If the sandbox hides it, add its folder to plugins.${pluginName}.sandbox_paths.read in config.yaml`;
}

function notFound(program: string): string {
  if (program.startsWith("/")) return `${program} was not found`;
  if (/\s/.test(program)) return `"${program}" was not found; give each argument as its own item of the list`;
  if (program.includes("/")) return `${program} was not found in the plugin's folder`;
  return `${program} was not found on the PATH; install it, or write ./${program} for one in the plugin's folder`;
}

function encodingProblem(script: string, line: string): string | undefined {
  if (line.startsWith("\uFEFF"))
    return `${script} begins with a byte order mark; save it as UTF-8 without a BOM`;
  if (line.endsWith("\r")) return `${script} has Windows line endings (CRLF); save it with LF`;
  return undefined;
}

async function locate(program: string, searchPath: string): Promise<string | undefined> {
  if (program.includes("/")) return existsSync(program) ? program : undefined;
  for (const path of searchPath.split(delimiter).map((dir) => join(dir, program))) {
    if ((await isFile(path)) && (await isExecutable(path))) return path;
  }
  return undefined;
}

function isFile(path: string): Promise<boolean> {
  return stat(path).then(
    (stats) => stats.isFile(),
    () => false,
  );
}

function isExecutable(path: string): Promise<boolean> {
  return access(path, constants.X_OK).then(
    () => true,
    () => false,
  );
}

/** It is empty for a program that may be run but not read. */
async function firstLine(path: string): Promise<string> {
  const file = await open(path).catch(() => undefined);
  if (!file) return "";
  try {
    const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(HEAD_BYTES) });
    return buffer.toString("utf8", 0, bytesRead).split("\n")[0] ?? "";
  } finally {
    await file.close();
  }
}
