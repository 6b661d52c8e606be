// Fetches a plugin from the Python package index, with pip.
import { existsSync } from "node:fs";
import { mkdir, readdir, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import type { Config } from "../../base/config/config.js";
import { invalidRequest } from "../../base/errors.js";
import { defaultManifest, MANIFEST_FILE } from "../manifest/manifest.js";
import { REQUIREMENTS } from "../manifest/python-entry.js";
import { ENTRY_POINT_GROUPS, pluginName } from "../manifest/python-project.js";
import { runStep, type StepDeps, type Task } from "../process/steps.js";
import type { PythonEnvironments } from "../python/environments.js";
import { DEFAULT_INTERPRETER, inspect, toolEnvironment } from "../python/interpreter.js";
import { pipConfigOf } from "../python/venv.js";
import { invalidPackage, packageTooLarge } from "./contents.js";
import { ARCHIVE_SUFFIX } from "./origin.js";
import { unpack } from "./unpack.js";

export interface PypiDeps extends StepDeps {
  readonly config: Config;
  readonly environments: PythonEnvironments;
  /** pip runs a source distribution's code to learn its name, before there is a sandbox to run it in. */
  readonly wheelsOnly: boolean;
}

/** pip takes paths, URLs and options in place of a name too. */
const SPEC = /^([a-z0-9][\w.-]*)(?: *(?:[=!~]=|[<>]=?) *[\w.*+!]+(?: *, *(?:[=!~]=|[<>]=?) *[\w.*+!]+)*)?$/i;
const PIP_DOWNLOAD = "-I -m pip download --no-deps --no-input --disable-pip-version-check --progress-bar=off";

/** Prints a wheel's unpacked size, and its entry points in the groups that are given. It imports nothing from it. */
const READ_WHEEL = `
import configparser, re, sys, zipfile
wheel = zipfile.ZipFile(sys.argv[1])
print("size", sum(item.file_size for item in wheel.infolist()))
points = configparser.ConfigParser(delimiters="=", interpolation=None)
points.optionxform = str
for name in wheel.namelist():
    if re.fullmatch(r"[^/]+[.]dist-info/entry_points[.]txt", name):
        points.read_string(wheel.open(name).read(1 << 20).decode())
for group in filter(points.has_section, sys.argv[2:]):
    for name, target in points.items(group):
        print("point", re.sub(r"\\[.*|\\s", "", target), name)
`;

/** Makes the plugin's folder below the empty folder `dir`. */
export async function fetchFromPypi(
  spec: string,
  dir: string,
  task: Task,
  deps: PypiDeps,
): Promise<{ path: string; version: string }> {
  const [, project] = SPEC.exec(spec) ?? [];
  if (!project)
    throw invalidRequest("Give pypi:NAME, perhaps with a version specifier, such as pypi:wallet~=1.2");
  if (canonical(project) === "tenon-sdk")
    throw invalidRequest("tenon-sdk comes with Tenon, and is not a plugin");
  const { python, env } = await findPip(dir, task, deps);
  const flags = [...PIP_DOWNLOAD.split(" "), ...(deps.wheelsOnly ? ["--only-binary=:all:"] : [])];
  const label = `The download of pypi:${spec}${deps.wheelsOnly ? ", which the sandbox limits to wheels," : ""}`;
  await runStep({ label, command: [python, ...flags, "--dest=.", "--", spec], dir, env }, task, deps);

  const [file = ""] = await readdir(dir);
  const { maxPackageBytes: maxBytes } = deps.limits;
  if (ARCHIVE_SUFFIX.test(file)) {
    const path = await unpack(join(dir, file), dir, { label: file, maxBytes, signal: task.signal });
    return { path, version: file.replace(ARCHIVE_SUFFIX, "").replace(/^.*-/, "") };
  }
  if (!/^[\w.+!-]+\.whl$/.test(file))
    throw invalidPackage(`pypi:${spec} is ${file}, neither a wheel nor a .tar.gz`);

  const lines: string[][] = [];
  const command = [python, "-I", "-c", READ_WHEEL, file, ...ENTRY_POINT_GROUPS] as const;
  const reading = { ...task, progress: (line: string) => void lines.push(line.split(" ")) };
  await runStep({ label: `Reading ${file}`, command, dir, env }, reading, deps);
  if (lines.some(([key, bytes]) => key === "size" && Number(bytes) > maxBytes))
    throw packageTooLarge(`${file}, unpacked,`, maxBytes);
  const points = lines
    .filter(([key]) => key === "point")
    .map(([, target, ...words]) => ({ name: pluginName(words.join(" ")), target }));
  const isOnePlugin = new Set(points.map(({ target }) => target)).size === 1;
  const point = isOnePlugin ? points[0] : points.find(({ name }) => canonical(name) === canonical(project));
  if (!point) {
    const problem = `has ${points.length > 0 ? "several entry points" : "no entry point"} in ${ENTRY_POINT_GROUPS.join(" or ")}`;
    const remedy = `list it in a folder's ${REQUIREMENTS}, and name the plugin with "python" in a ${MANIFEST_FILE}`;
    throw invalidPackage(`${file} ${problem}: ${remedy}`);
  }

  // From here on it is an ordinary Python plugin, whose one requirement lies in its folder.
  const path = join(dir, "plugin");
  await mkdir(path);
  await rename(join(dir, file), join(path, file));
  await writeFile(join(path, REQUIREMENTS), `./${file}\n`);
  await writeFile(join(path, MANIFEST_FILE), stringify({ name: point.name, python: point.target }));
  return { path, version: file.split("-")[1] ?? "" };
}

/** The interpreter itself may have no pip. The environment of a plugin without requirements always has. */
async function findPip(
  dir: string,
  task: Task,
  deps: PypiDeps,
): Promise<{ python: string; env: NodeJS.ProcessEnv }> {
  const entry = { kind: "python", target: "pip:main", libraries: "requirements" } as const;
  const manifest = defaultManifest(dir, { name: "pip", dir, entry });
  const { command } = await deps.environments.prepare(manifest, entry, {
    task,
    sandbox: undefined,
    keep: "all",
  });
  const siteConfig = pipConfigOf(await inspect(deps.config.python ?? DEFAULT_INTERPRETER, task.signal, deps));
  return {
    python: command[0],
    env: { ...(existsSync(siteConfig) && { PIP_CONFIG_FILE: siteConfig }), ...toolEnvironment() },
  };
}

function canonical(name: string): string {
  return name.toLowerCase().replace(/[-_.]+/g, "-");
}
