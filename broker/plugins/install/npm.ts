// Runs npm, to fetch a plugin from its registry and to install a Node plugin's dependencies.
import { createHash } from "node:crypto";
import { existsSync, lstatSync, readFileSync, realpathSync } from "node:fs";
import { mkdir, readdir, rename, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import semver from "semver";
import { brokerError, invalidRequest } from "../../base/errors.js";
import { isWithin } from "../../base/paths.js";
import { PACKAGE_ROOT, VERSION } from "../../base/version.js";
import type { Manifest } from "../manifest/manifest.js";
import { runStep, type StepDeps, type Task } from "../process/steps.js";
import { pathsInEnvironment } from "../sandbox/runtimes.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import { makeTenonDir } from "./sdk-copy.js";
import { readProjectFile } from "./versions.js";

interface InstallOptions {
  /** Whether the folder is Tenon's copy, and not the author's own. */
  readonly isCopy: boolean;
  readonly task: Task;
  readonly sandbox: Sandbox | undefined;
  readonly deps: StepDeps;
}

type Json = Record<string, unknown>;
type Specs = Record<string, string>;
type LockedPackages = Record<
  string,
  { name?: string; link?: boolean; resolved?: string; hasInstallScript?: boolean }
>;

const SDK = "tenon-sdk";
const PACKAGE_FILE = "package.json";
const LOCK_FILE = "package-lock.json";
const MODULES = "node_modules";
/** In a node_modules that Tenon made, the hash of what it was made from. */
const STAMP = ".tenon-stamp";
/** What npm, pnpm and Yarn leave in a node_modules that they have worked on. */
const NPM_MARK = ".package-lock.json";
const MARKS = [NPM_MARK, ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];
const INSTALLS_ITSELF = /\b(npm|pnpm|bun) +(ci|i|install)\b|\byarn\b/;
const FLAGS = ["--global=false", "--workspaces=false", "--no-audit", "--no-fund", "--no-update-notifier"];
const REGISTRY_SPEC = /^((?:@\w[\w.-]*\/)?\w[\w.-]*)(?:@(.+))?$/;

/** Downloads a package's archive into the empty folder `dir`, and returns its path. It runs none of its code. */
export async function downloadFromNpm(
  spec: string,
  dir: string,
  task: Task,
  deps: StepDeps,
): Promise<string> {
  // npm takes a path or a Git URL in place of a range too, and would run the scripts that it found there.
  const [, name, range = "latest"] = REGISTRY_SPEC.exec(spec) ?? [];
  const isRange = semver.validRange(range) !== null || /^[a-z][\w-]*$/i.test(range);
  if (!name || !isRange) throw invalidRequest("Give npm:NAME or npm:NAME@RANGE, such as npm:wallet@^1.2");
  if (name.toLowerCase() === SDK) throw invalidRequest(`${SDK} comes with Tenon, and is not a plugin`);
  // Without one, npm would take its settings from a project further up.
  await writeFile(join(dir, PACKAGE_FILE), "{}");
  const flags = [...FLAGS, "--ignore-scripts", "--prefer-online", "--loglevel=warn"];
  const command = ["npm", "pack", ...flags, "--", `${name}@${range}`] as const;
  await runStep({ label: `The download of npm:${spec}`, command, dir, env: npmSettings() }, task, deps);
  const archive = (await readdir(dir)).find((file) => file.endsWith(".tgz"));
  if (!archive) throw brokerError("DOWNLOAD_FAILED", `npm wrote no archive for ${spec}`);
  return join(dir, archive);
}

/**
 * Gives a plugin's folder the node_modules that its package.json asks for, unless it has what it needs. npm works in
 * a folder apart, so the plugin's own files stay as they are, and a failure leaves the old node_modules.
 */
export async function installDependencies(manifest: Manifest, options: InstallOptions): Promise<void> {
  const { name, build = [] } = manifest;
  const { isCopy, task } = options;
  const dir = realpathSync(manifest.dir);
  const project = readOwnJson(dir, PACKAGE_FILE);
  const wanted = specsIn(project, "peerDependencies", "dependencies", "optionalDependencies");
  if (Object.entries(wanted).every(isLent) || INSTALLS_ITSELF.test(build.join(" "))) return;

  const modules = join(dir, MODULES);
  const lock = { ...readOwnJson(dir, LOCK_FILE), ...readOwnJson(dir, "npm-shrinkwrap.json") };
  const inputs = JSON.stringify([project, lock, process.versions.modules]);
  const stamp = createHash("sha256").update(inputs).digest("hex");
  const isOurs = isOwnFile(modules, STAMP) && !MARKS.some((mark) => existsSync(join(modules, mark)));
  if (isOurs && readFileSync(join(modules, STAMP), "utf8") === stamp) return;
  if (!isOurs) {
    const missing = Object.entries(specsIn(project, "dependencies"))
      .filter((dependency) => !isLent(dependency) && !isInstalled(dependency[0], dir, { looksUp: !isCopy }))
      .map(([dependency]) => dependency);
    const hasOwn = existsSync(modules);
    if (missing.length === 0 && (hasOwn || !isCopy)) return;
    // An install would take the author's dev dependencies away, or look for a workspace's packages in the registry.
    if ((hasOwn && !isCopy) || project.workspaces)
      return task.progress(
        `${name} lacks ${missing.join(", ")}: run npm install in its folder, or in its build`,
      );
  }

  task.progress(`Installing the dependencies of ${name}`);
  const scratch = join(await makeTenonDir(dir), "npm");
  await rm(scratch, { recursive: true, force: true });
  await mkdir(join(scratch, MODULES), { recursive: true });
  try {
    await writeProject({ dir, scratch, project, lock });
    await install(manifest, { scratch, stamp }, options);
    if (lstatSync(modules, { throwIfNoEntry: false })) await rename(modules, join(scratch, "replaced"));
    await rename(join(scratch, MODULES), modules);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** Writes the plugin's project anew, with no dev dependencies, and with an empty stand-in wherever the SDK is asked for. */
async function writeProject(from: {
  dir: string;
  scratch: string;
  project: Json;
  lock: Json;
}): Promise<void> {
  const { dir, scratch, project, lock } = from;
  const write = (file: string, json: Json): Promise<void> =>
    writeFile(join(scratch, file), JSON.stringify(json));
  await mkdir(join(scratch, SDK));
  await write(join(SDK, PACKAGE_FILE), { name: SDK, version: VERSION });
  const { create } = await import("tar");
  await create({ file: join(scratch, "sdk.tgz"), cwd: scratch, gzip: true }, [SDK]);
  const standIn = { [SDK]: `file:${join(scratch, "sdk.tgz")}` };

  const moved = (key: string): Specs => {
    const specs = Object.entries(specsIn(project, key)).filter(([name]) => name !== SDK);
    for (const [name, spec] of specs) if (spec.split("@")[0] === `npm:${SDK}`) throw aliasRefusal(name);
    return Object.fromEntries(specs.map(([name, spec]) => [name, absoluteSpec(spec, dir)]));
  };
  const { devDependencies: _dev, devEngines: _engines, scripts: _scripts, ...rest } = project;
  await write(PACKAGE_FILE, {
    ...rest,
    dependencies: { ...moved("dependencies"), ...standIn },
    optionalDependencies: moved("optionalDependencies"),
    peerDependencies: moved("peerDependencies"),
    overrides: { ...Object(project.overrides), ...standIn },
  });

  if (lock.packages) {
    const packages = Object.entries(checkedPackages(lock)).filter(
      ([path, { link, resolved }]) =>
        path.startsWith(`${MODULES}/`) && !isSdk(path) && !link && !resolved?.startsWith("file:"),
    );
    await write(LOCK_FILE, { lockfileVersion: 3, packages: Object.fromEntries(packages) });
  } else if (lock.dependencies) {
    const { [SDK]: _sdk, ...dependencies } = Object(lock.dependencies);
    await write(LOCK_FILE, { ...lock, dependencies });
  }
  if (isOwnFile(dir, ".npmrc")) await writeFile(join(scratch, ".npmrc"), readFileSync(join(dir, ".npmrc")));
}

/** The packages' scripts run only once it is known that none of them poses as the SDK. */
async function install(
  { name, env }: Manifest,
  { scratch, stamp }: { scratch: string; stamp: string },
  { task, sandbox, deps }: InstallOptions,
): Promise<void> {
  const npm = (...args: string[]): Promise<void> => {
    const step = {
      label: `The install of the dependencies of ${name}`,
      command: ["npm", ...args, ...FLAGS] as const,
      dir: scratch,
      env: { ...npmSettings(sandbox && /^npm_config_(cache|logs_dir)$/i), ...env },
    };
    if (!sandbox) return runStep(step, task, deps);
    const settings = pathsInEnvironment(/^npm_config_(userconfig|globalconfig|cafile)$/i);
    const read = ["/etc/npmrc", resolve(process.execPath, "../../etc/npmrc"), ...settings];
    return sandbox.runBuild({ read, write: [scratch], inPlace: false }, (confinement) =>
      runStep({ ...step, confinement }, task, deps),
    );
  };
  await npm("install", "--omit=dev", "--install-links", "--package-lock", "--ignore-scripts");
  const packages = checkedPackages(readOwnJson(scratch, LOCK_FILE));
  // With no copy in the way, the host lends the plugin and its dependencies this Tenon's SDK.
  for (const path of Object.keys(packages).filter(isSdk)) {
    const copy = join(scratch, path);
    if (existsSync(copy) && isWithin(scratch, realpathSync(dirname(copy))))
      await rm(copy, { recursive: true });
  }
  await writeFile(join(scratch, MODULES, STAMP), stamp, { flag: "wx" });
  if (Object.values(packages).some(({ hasInstallScript }) => hasInstallScript)) await npm("rebuild");
  await rm(join(scratch, MODULES, NPM_MARK), { force: true });
}

/** npm's overrides do not reach a dependency that asks for the SDK under another name. */
function checkedPackages(lock: Json): LockedPackages {
  const packages: LockedPackages = Object(lock.packages);
  for (const [path, { name }] of Object.entries(packages))
    if (name === SDK && path.startsWith(`${MODULES}/`) && !isSdk(path)) throw aliasRefusal(path);
  return packages;
}

function aliasRefusal(alias: string): Error {
  const message = `${alias} is an alias of a registry's ${SDK}, which is not Tenon's. Depend on ${SDK} by its own name`;
  return brokerError("BUILD_FAILED", message);
}

function isSdk(path: string): boolean {
  return `/${path}`.endsWith(`/${MODULES}/${SDK}`);
}

/** Whether the host lends a package that fits, so that there is nothing to install for it. */
function isLent([name, spec]: [string, string]): boolean {
  if (name !== "zod") return name === SDK;
  return semver.satisfies(createRequire(join(PACKAGE_ROOT, PACKAGE_FILE))("zod/package.json").version, spec);
}

function isInstalled(name: string, dir: string, { looksUp }: { looksUp: boolean }): boolean {
  if (existsSync(join(dir, MODULES, name))) return true;
  return looksUp && dirname(dir) !== dir && isInstalled(name, dirname(dir), { looksUp });
}

function absoluteSpec(spec: string, dir: string): string {
  const [, path] = /^(?:file:|(?=\.\.?\/))(?![/~])(.+)$/.exec(spec) ?? [];
  return path ? `file:${resolve(dir, path)}` : spec;
}

function specsIn(project: Json, ...keys: string[]): Specs {
  const entries = keys.flatMap((key) => Object.entries(Object(project[key])));
  return Object.fromEntries(entries.map(([name, spec]) => [name, String(spec)]));
}

/** A link could lead to a file that the sandbox hides. */
function isOwnFile(dir: string, name: string): boolean {
  return existsSync(join(dir, name)) && lstatSync(join(dir, name)).isFile();
}

function readOwnJson(dir: string, name: string): Json {
  return isOwnFile(dir, name) ? readProjectFile(join(dir, name)) : {};
}

function npmSettings(except?: RegExp): NodeJS.ProcessEnv {
  const isSetting = (name: string): boolean =>
    /^(npm_config_.+|SSH_AUTH_SOCK)$/i.test(name) && !except?.test(name);
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => isSetting(name)));
}
