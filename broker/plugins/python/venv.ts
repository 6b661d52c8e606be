import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { brokerError } from "../../base/errors.js";
import { PACKAGE_ROOT } from "../../base/version.js";
import type { Command } from "../manifest/manifest.js";
import { readPyproject } from "../manifest/python-project.js";
import { runStep, type StepDeps, type Task } from "../process/steps.js";
import type { Confinement } from "../sandbox/bubblewrap.js";
import { type Interpreter, toolEnvironment } from "./interpreter.js";

export interface Sdk {
  readonly name: string;
  readonly version: string;
  readonly dependencies: readonly string[];
  readonly sourceDir: string;
}

export interface VenvContext {
  readonly interpreter: Interpreter;
  readonly task: Task;
  readonly deps: StepDeps;
}

interface Install {
  /** Such as "the requirements of wallet". */
  readonly what: string;
  readonly pipArgs: readonly string[];
  readonly dir: string;
  readonly env?: Readonly<Record<string, string>>;
  readonly confinement?: Confinement;
}

const SDK_DIR = join(PACKAGE_ROOT, "sdk-py");
const PIP_INSTALL = "-I -m pip install --no-input --no-user --disable-pip-version-check --progress-bar=off";

export function readSdk(): Sdk {
  const { name, version, dependencies = [] } = readPyproject(SDK_DIR).project ?? {};
  if (!name || !version)
    throw brokerError("START_FAILED", `The Python SDK is missing from ${SDK_DIR}: install Tenon again`);
  return { name, version, dependencies, sourceDir: join(SDK_DIR, "src") };
}

export function pythonOf(venv: string): string {
  return join(venv, "bin/python");
}

export function siteDirOf(venv: string, { sitePath }: Interpreter): string {
  return join(venv, sitePath);
}

/** pip would read this file if it ran in the configured interpreter itself. */
export function pipConfigOf({ prefix }: Interpreter): string {
  return join(prefix, "pip.conf");
}

/** Makes an environment with pip, the SDK's libraries, and the SDK's source on its path. */
export async function makeBase(venv: string, sdk: Sdk, context: VenvContext): Promise<void> {
  const { interpreter, task } = context;
  if (!interpreter.canMakeVenv) {
    throw brokerError(
      "PYTHON_NO_VENV",
      `${interpreter.executable} lacks the venv or ensurepip module. On Debian and Ubuntu, install python3-venv.`,
    );
  }
  task.progress(`Preparing Python ${interpreter.version} for plugins, which is done once`);
  await create(venv, [], context);
  await install(venv, { what: "the Python SDK's libraries", pipArgs: sdk.dependencies, dir: venv }, context);
  const siteDir = siteDirOf(venv, interpreter);
  await writeFile(join(siteDir, "tenon.pth"), `${sdk.sourceDir}\n`);
  // This metadata makes pip treat the SDK as installed, so it never looks for the SDK in a registry.
  const metadataDir = join(siteDir, `${sdk.name.replaceAll("-", "_")}-${sdk.version}.dist-info`);
  const fields = ["Metadata-Version: 2.1", `Name: ${sdk.name}`, `Version: ${sdk.version}`];
  const requires = sdk.dependencies.map((dependency) => `Requires-Dist: ${dependency}`);
  await mkdir(metadataDir);
  await writeFile(join(metadataDir, "METADATA"), `${[...fields, ...requires].join("\n")}\n`);
}

/** Makes an environment that sees the packages in `below`, in that order, and holds only what they lack. */
export async function makeLayer(venv: string, below: readonly string[], context: VenvContext): Promise<void> {
  await create(venv, ["--without-pip"], context);
  // Python runs a line that begins with "import". The paths are in hex, so that any of them is only text.
  const lines = below.map((dir) => {
    const hex = Buffer.from(dir).toString("hex");
    return `import os, site; site.addsitedir(os.fsdecode(bytes.fromhex("${hex}")))\n`;
  });
  // Python reads .pth files in the order of their names, and those that pip adds should come first.
  await writeFile(join(siteDirOf(venv, context.interpreter), "zz-tenon.pth"), lines.join(""));
}

export function install(
  venv: string,
  request: Install,
  { interpreter, task, deps }: VenvContext,
): Promise<void> {
  const { what, pipArgs, dir, confinement } = request;
  const siteConfig = pipConfigOf(interpreter);
  const env = {
    ...(existsSync(siteConfig) && { PIP_CONFIG_FILE: siteConfig }),
    ...toolEnvironment(),
    ...request.env,
  };
  const command: Command = [pythonOf(venv), ...PIP_INSTALL.split(" "), ...pipArgs];
  task.progress(`Installing ${what}`);
  return runStep({ label: `The install of ${what}`, command, dir, env, confinement }, task, deps);
}

function create(venv: string, flags: string[], { interpreter, task, deps }: VenvContext): Promise<void> {
  const command: Command = [interpreter.executable, "-I", "-m", "venv", ...flags, venv];
  return runStep({ label: "python -m venv", command, dir: venv, env: toolEnvironment() }, task, deps);
}
