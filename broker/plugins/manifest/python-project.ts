import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parse } from "smol-toml";
import { decode } from "#decode";
import { Code, messageOf } from "#sdk/errors";
import { findProblems } from "../../base/config/yaml-problems.js";
import { brokerError } from "../../base/errors.js";

interface EntryPoint {
  readonly name: string;
  /** `module:attribute`. */
  readonly target: string;
}

export interface InstalledEntryPoint extends EntryPoint {
  /** The metadata folder of the package that declares it. */
  readonly path: string;
}

export const ENTRY_POINT_GROUPS = ["kernle.plugins", "tenon.plugins"];
const PYPROJECT = "pyproject.toml";
const SETUP_FILES = ["setup.py", "setup.cfg"];
export const PROJECT_FILES = [PYPROJECT, ...SETUP_FILES];

type Groups = Record<string, Record<string, string>>;

interface Pyproject {
  readonly "build-system"?: object;
  readonly project?: { name?: string; version?: string; dependencies?: string[]; "entry-points"?: Groups };
  readonly tool?: { poetry?: { plugins?: Groups } };
}

const TEXT = { type: "string" };
const table = (properties: object): object => ({ type: "object", properties });
const tableOf = (additionalProperties: object): object => ({ type: "object", additionalProperties });
const GROUPS = tableOf(tableOf(TEXT));
const PYPROJECT_SCHEMA = table({
  "build-system": table({}),
  project: table({
    name: TEXT,
    version: TEXT,
    dependencies: { type: "array", items: TEXT },
    "entry-points": GROUPS,
  }),
  tool: table({ poetry: table({ plugins: GROUPS }) }),
});

/** The parts of a folder's pyproject.toml that matter here. It is empty where there is no such file. */
export function readPyproject(dir: string): Pyproject {
  const file = join(dir, PYPROJECT);
  try {
    const pyproject = parse(textOf(file));
    const [problem] = findProblems(pyproject, PYPROJECT_SCHEMA);
    if (problem) throw new Error(problem.message);
    return pyproject as Pyproject;
  } catch (error) {
    throw brokerError("INVALID_MANIFEST", `${file}: ${messageOf(error)}`, { code: Code.FailedPrecondition });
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

/** Reads only pyproject.toml. The entry points of a setup.py or setup.cfg are known only after an install. */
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
  throw brokerError("INVALID_MANIFEST", `${dir} ${problem}: name the plugin with "python" in a plugin.yaml`, {
    code: Code.FailedPrecondition,
  });
}

/** Python allows capitals and dots in the names of entry points and projects. */
export function pluginName(pythonName: string): string {
  return pythonName.toLowerCase().replace(/[^a-z0-9_-]+/g, "-");
}

/** Returns "" if the file does not exist. */
export function textOf(file: string): string {
  return existsSync(file) ? decode(readFileSync(file), { isLenient: true }) : "";
}
