import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, readFile, stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { type PythonEntry, REQUIREMENTS } from "../manifest/python-entry.js";
import { PROJECT_FILES, readPyproject, textOf } from "../manifest/python-project.js";

/** What a plugin needs besides the SDK. */
interface Requirements {
  /** The arguments of `pip install`, which runs in the plugin's folder. Empty if the plugin needs nothing. */
  readonly pipArgs: readonly string[];
  /** Everything that the install's result depends on. It goes into the cache key. */
  readonly inputs: readonly unknown[];
}

const INCLUDE = /^(?:-[rc]|--requirement|--constraint)[\s=]*(.+)$/;
const LOCAL_PATH = /^(?:(-e|--editable)[\s=]*)?([./][^;[]*|[^\s@]+\.(?:whl|tar\.gz|zip))/;
/** A line whose meaning may depend on the folder that it is read in: it has a path that is not part of a URL. */
const RELATIVE = /^(-[ef]|--(editable|find-links))(?![\s=]*\S+:\/\/)|file:|^(?!.*:\/\/).*\//;
/** What tools leave in a source folder. */
const GENERATED = /^(\..*|build|dist|venv|node_modules|__pycache__|.*\.egg-info)$/;

export async function requirementsOf({ target, libraries }: PythonEntry, dir: string): Promise<Requirements> {
  const pipArgs: string[] = [];
  const inputs: unknown[] = [];
  const isFile = target?.endsWith(".py") === true;
  const besideFile = isFile && target ? dirname(target) : dir;
  for (const file of new Set([join(dir, REQUIREMENTS), join(besideFile, REQUIREMENTS)])) {
    if (linesOf(file).length === 0) continue;
    pipArgs.push("--requirement", file);
    inputs.push(await listInputs(file, dir, new Set()));
  }
  if (libraries === "folder") {
    const { project, "build-system": buildSystem } = readPyproject(dir);
    const isPackage = buildSystem || existsSync(join(dir, "setup.py")) || (!isFile && project) || !target;
    // A package is installed as editable, so that an edit to its code needs no new environment.
    if (isPackage) {
      pipArgs.push("--editable", dir);
      inputs.push(await projectInputs(dir));
    } else if (project?.dependencies?.length) pipArgs.push("--", ...project.dependencies);
  }
  return { pipArgs, inputs };
}

/**
 * What decides the environment of a single file in `dir`. It is the same for two files whose requirements.txt asks for
 * the same libraries, wherever they lie.
 */
export function sharedInputs({ inputs }: Requirements, dir: string): unknown {
  const lines = inputs.flat(Infinity).filter((line) => typeof line === "string");
  const isLocal = (line: string): boolean =>
    !INCLUDE.test(line) && (LOCAL_PATH.test(line) || RELATIVE.test(line));
  if (lines.some(isLocal)) return [dir, inputs];
  // The order matters among options, and around a line that is continued.
  return lines.some((line) => /^-|\\$/.test(line)) ? inputs : [...new Set(lines)].sort();
}

export function digest(content: string | Buffer): string {
  return createHash("sha256").update(content).digest("hex").slice(0, 16);
}

function linesOf(file: string): string[] {
  return textOf(file)
    .split("\n")
    .map((line) => line.replace(/(^|\s)#.*/s, "").trim())
    .filter(Boolean);
}

/** The lines of a requirements file, with the files that it includes and the local packages that it names. */
async function listInputs(file: string, dir: string, seen: Set<string>): Promise<unknown[]> {
  if (seen.has(file)) return [];
  seen.add(file);
  const inputs: unknown[] = [];
  for (const line of linesOf(file)) {
    const [, included] = INCLUDE.exec(line) ?? [];
    const [, editable, local] = LOCAL_PATH.exec(line) ?? [];
    inputs.push(line);
    if (included) inputs.push(await listInputs(resolve(dirname(file), included), dir, seen));
    const path = local && resolve(dir, local.trim());
    if (path && existsSync(path)) inputs.push(await (editable ? projectInputs(path) : contentsOf(path)));
  }
  return inputs;
}

/** A build leaves part of its work in the folder, so a new folder at the same path counts as a change. */
async function projectInputs(dir: string): Promise<unknown[]> {
  return [(await stat(dir)).ino, ...PROJECT_FILES.map((file) => textOf(join(dir, file)))];
}

async function contentsOf(path: string): Promise<unknown> {
  if (!(await stat(path)).isDirectory()) return digest(await readFile(path));
  const contents: unknown[] = [];
  for (const entry of await readdir(path, { withFileTypes: true })) {
    if (GENERATED.test(entry.name) || !(entry.isFile() || entry.isDirectory())) continue;
    contents.push([entry.name, await contentsOf(join(path, entry.name))]);
  }
  return contents;
}
