import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { Code } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { chooseEntryPoint, declaredEntryPoints, isPluginProject, pluginName } from "./python-project.js";

export interface PythonEntry {
  readonly kind: "python";
  /** An absolute .py path or `module:attribute`. Undefined means the project's entry point, known after its install. */
  readonly target: string | undefined;
  /** Where its libraries come from: the whole folder, its requirements.txt alone, or the configured interpreter. */
  readonly libraries: "folder" | "requirements" | "interpreter";
}

export const TOOL_SUFFIX = "_plugin.py";
export const TOOLS_DIR = "tools";
export const REQUIREMENTS = "requirements.txt";

const DOTTED = String.raw`[\p{ID_Start}_]\p{ID_Continue}*(\.[\p{ID_Start}_]\p{ID_Continue}*)*`;
const OBJECT_REFERENCE = new RegExp(`^${DOTTED}:${DOTTED}$`, "u");

/** What a manifest's `python` means, if it is well formed. */
export function parsePythonEntry(value: string, dir: string): PythonEntry | undefined {
  const target = value.endsWith(".py") ? resolve(dir, value) : OBJECT_REFERENCE.exec(value)?.[0];
  return target === undefined ? undefined : { kind: "python", target, libraries: "folder" };
}

/** The plugin in a folder that has no manifest: a project's entry point, or its one *_plugin.py. */
export function impliedPlugin(dir: string): { name: string; entry: PythonEntry } | undefined {
  if (isPluginProject(dir)) {
    const points = declaredEntryPoints(dir);
    const { name, target } =
      points.length > 0 ? chooseEntryPoint(points, dir) : { name: basename(dir), target: undefined };
    return { name: pluginName(name), entry: { kind: "python", target, libraries: "folder" } };
  }
  const files = [dir, join(dir, TOOLS_DIR)].flatMap(toolFilesIn);
  const [target] = files;
  if (files.length > 1) {
    const names = files.map((file) => basename(file)).join(", ");
    const message = `${dir} holds several plugins (${names}): add each file, or put the folder in plugin_dirs`;
    throw brokerError("INVALID_MANIFEST", message, { code: Code.FailedPrecondition });
  }
  if (target === undefined) return undefined;
  return {
    name: basename(target, TOOL_SUFFIX),
    entry: { kind: "python", target, libraries: "requirements" },
  };
}

/**
 * Discovery accepts only a folder that is named after its *_plugin.py, as `plugin add` makes it, and so skips
 * tests/.
 */
export function isToolFolder(dir: string): boolean {
  return [dir, join(dir, TOOLS_DIR)].some((place) => existsSync(join(place, basename(dir) + TOOL_SUFFIX)));
}

export function toolFilesIn(dir: string): string[] {
  if (!statSync(dir, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(dir)
    .filter((entry) => entry.endsWith(TOOL_SUFFIX) && !entry.startsWith("."))
    .sort()
    .map((entry) => join(dir, entry));
}
