import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parse } from "smol-toml";
import { z } from "zod";
import { messageOf } from "#sdk/errors";
import { startFailure } from "../errors.js";
import { ENTRY_POINT_GROUPS, type EntryPoint } from "./interpreter.js";

export const PYPROJECT = "pyproject.toml";
const SETUP_FILES = ["setup.py", "setup.cfg"];
export const PROJECT_FILES = [PYPROJECT, ...SETUP_FILES];

const GROUPS = z.record(z.string(), z.record(z.string(), z.string())).optional();
const PYPROJECT_SCHEMA = z.object({
  "build-system": z.object({}).optional(),
  project: z
    .object({
      name: z.string().optional(),
      version: z.string().optional(),
      dependencies: z.array(z.string()).default([]),
      "entry-points": GROUPS,
    })
    .optional(),
  tool: z.object({ poetry: z.object({ plugins: GROUPS }).optional() }).optional(),
});

/** The parts of a folder's pyproject.toml that matter here. It is empty where there is no such file. */
export function readPyproject(dir: string): z.infer<typeof PYPROJECT_SCHEMA> {
  const file = join(dir, PYPROJECT);
  try {
    return PYPROJECT_SCHEMA.parse(parse(textOf(file)));
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw startFailure(`${file}: ${cause}`, "INVALID_MANIFEST");
  }
}

/** Whether a folder is a Python project that names one of the entry-point groups. */
export function isPluginProject(dir: string): boolean {
  try {
    const texts = PROJECT_FILES.map((file) => textOf(join(dir, file)));
    return ENTRY_POINT_GROUPS.some((group) => texts.some((text) => text.includes(group)));
  } catch {
    // One folder that cannot be read must not hide its neighbours from discovery.
    return false;
  }
}

/** Those of a setup.py or setup.cfg are not among them: only an install tells what they are. */
export function declaredEntryPoints(dir: string): EntryPoint[] {
  const { project, tool } = readPyproject(dir);
  const groups = { ...tool?.poetry?.plugins, ...project?.["entry-points"] };
  return ENTRY_POINT_GROUPS.flatMap((group) => Object.entries(groups[group] ?? {})).map(([name, value]) => ({
    name,
    target: value.replace(/\[.*|\s/g, ""),
  }));
}

/** A folder is one plugin. Of several entry points, that is the one with the folder's name. */
export function chooseEntryPoint(points: readonly EntryPoint[], dir: string): EntryPoint {
  const targets = [...new Set(points.map(({ target }) => target))];
  const chosen =
    targets.length === 1 ? points[0] : points.find(({ name }) => pluginName(name) === basename(dir));
  if (chosen) return chosen;
  const problem =
    targets.length === 0
      ? `has no entry point in ${ENTRY_POINT_GROUPS.join(" or ")}`
      : `has several entry points (${targets.join(", ")})`;
  throw startFailure(`${dir} ${problem}: name the plugin with "python" in a plugin.yaml`, "INVALID_MANIFEST");
}

/** Python allows capitals and dots in the names of entry points and projects. */
export function pluginName(pythonName: string): string {
  return pythonName.toLowerCase().replace(/[^a-z0-9_-]+/g, "-");
}

/** Empty where there is no such file. */
export function textOf(file: string): string {
  return existsSync(file) ? new TextDecoder().decode(readFileSync(file)) : "";
}
