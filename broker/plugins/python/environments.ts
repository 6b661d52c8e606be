import { existsSync, lstatSync, readdirSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Config } from "../../base/config/config.js";
import { brokerError } from "../../base/errors.js";
import type { Home } from "../../base/home/home.js";
import { isWithin } from "../../base/paths.js";
import { unlessAborted } from "../../base/waiting.js";
import type { Command, Manifest } from "../manifest/manifest.js";
import { type PythonEntry, REQUIREMENTS } from "../manifest/python-entry.js";
import { chooseEntryPoint } from "../manifest/python-project.js";
import type { StepDeps, Task } from "../process/steps.js";
import type { Confinement } from "../sandbox/bubblewrap.js";
import { pythonInstallation } from "../sandbox/runtimes.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import { DEFAULT_INTERPRETER, inspect, PROBE } from "./interpreter.js";
import { digest, requirementsOf, sharedInputs } from "./requirements.js";
import { SharedVenvs } from "./shared-venvs.js";
import {
  install,
  makeBase,
  makeLayer,
  pipConfigOf,
  pythonOf,
  readSdk,
  type Sdk,
  siteDirOf,
  type VenvContext,
} from "./venv.js";
import { VenvCache } from "./venv-cache.js";

interface EnvironmentDeps extends StepDeps {
  readonly home: Home;
  readonly config: Config;
}

export interface Program {
  readonly command: Command;
  /** The paths that it has to read in a sandbox, besides its own code and the system's. */
  readonly runtime: readonly string[];
}

interface Environment {
  readonly venv: string;
  readonly runtime: readonly string[];
}

/** An unfinished base that is younger than this may be one that another daemon is still making. */
const UNFINISHED_BASE_MS = 24 * 60 * 60 * 1000;

/**
 * Makes plugins' virtual environments. Each interpreter has one base with the SDK, and a plugin that needs more
 * libraries gets a layer on top. Single files with the same requirements share theirs.
 */
export class PythonEnvironments {
  readonly #deps: EnvironmentDeps;
  readonly #bases: VenvCache;
  readonly #shared: SharedVenvs;
  #baseInProgress: Promise<unknown> | undefined;

  constructor(deps: EnvironmentDeps) {
    this.#deps = deps;
    this.#bases = new VenvCache(join(deps.home.cacheDir, "python"));
    this.#shared = new SharedVenvs(deps.home.envsDir);
  }

  /** Returns the command that starts the plugin. Deletes its older environments, except those that `keep` names. */
  async prepare(
    manifest: Manifest,
    entry: PythonEntry,
    { task, sandbox, keep }: { task: Task; sandbox: Sandbox | undefined; keep: readonly Command[] | "all" },
  ): Promise<Program> {
    const program = this.#deps.config.python ?? DEFAULT_INTERPRETER;
    const interpreter = await inspect(program, task.signal, this.#deps);
    const context = { interpreter, task, deps: this.#deps };
    const { venv, runtime } = await this.#environment(manifest, entry, context, sandbox);
    if (keep !== "all") {
      await this.#layersOf(manifest.name).keepOnly([venv, ...keep.map(([python]) => python)]);
      await this.#shared.dropUnheld();
    }
    const target =
      entry.target ??
      (await this.#installedTarget(venv, manifest.dir, task, sandbox?.forProbing([...runtime, PROBE])));
    if (target.endsWith(".py") && !existsSync(target))
      throw brokerError("START_FAILED", `${target} does not exist`);
    return { command: [pythonOf(venv), "-m", "tenon_sdk.host", target], runtime };
  }

  async remove(name: string): Promise<void> {
    await rm(join(this.#deps.home.envsDir, name), { recursive: true, force: true });
    await this.#shared.dropUnheld();
  }

  async #environment(
    { name, dir, env }: Manifest,
    entry: PythonEntry,
    context: VenvContext,
    sandbox: Sandbox | undefined,
  ): Promise<Environment> {
    const { interpreter } = context;
    const sdk = readSdk();
    const isInstalled = entry.libraries === "interpreter";
    const siteDirs = isInstalled ? interpreter.siteDirs.filter(existsSync) : [];
    const { pipArgs, inputs } = isInstalled
      ? { pipArgs: [], inputs: siteDirs.map(packagesIn) }
      : await requirementsOf(entry, dir);
    const base = await this.#base(sdk, context);
    const runtime = [...pythonInstallation(interpreter.installation), base, pythonOf(base), ...siteDirs];
    if (isInstalled) await mkdir(dir, { recursive: true, mode: 0o700 });
    else if (pipArgs.length === 0) return { venv: base, runtime };

    const layers = this.#layersOf(name);
    const below = [...siteDirs, siteDirOf(base, interpreter)];
    const isSingleFile = entry.libraries === "requirements";
    const fill = async (venv: string): Promise<void> => {
      await makeLayer(venv, below, context);
      // Asking for the SDK too makes pip choose versions that suit both, or say why there are none.
      const wanted = [...(isInstalled ? sdk.dependencies : [`${sdk.name}==${sdk.version}`]), ...pipArgs];
      const request = { what: `the requirements of ${name}`, pipArgs: wanted, dir, env };
      if (!sandbox) return install(venv, request, context);
      // A single file's requirements.txt lies outside its sandbox. It is let in unless it is a link, which could lead
      // anywhere.
      const list = join(dir, REQUIREMENTS);
      const lists = isSingleFile && lstatSync(list, { throwIfNoEntry: false })?.isFile() ? [list] : [];
      const read = [...runtime, ...lists, pipConfigOf(interpreter)];
      await sandbox.runBuild({ read, write: [venv], inPlace: entry.libraries === "folder" }, (own) => {
        // What this plugin's earlier installs left in its home folder must not shape an environment that others use.
        const confinement = isSingleFile ? { ...own, env: { ...own.env, HOME: "/tmp" } } : own;
        return install(venv, { ...request, confinement }, context);
      });
    };
    const make = (key: string): Promise<string> => {
      if (!isSingleFile) return layers.make(key, fill);
      // What was installed in the sandbox never runs outside it, and what was installed outside never runs in it.
      const sharedKey = digest(
        JSON.stringify([below, Boolean(sandbox), sharedInputs({ pipArgs, inputs }, dir)]),
      );
      return this.#shared.hold(name, sharedKey, context.task, fill);
    };
    // A single file may have a layer of its own too, which an earlier version of Tenon made.
    const key = digest(JSON.stringify([below, dir, pipArgs, inputs]));
    const layer = layers.find(key) ?? (await make(key));
    return { venv: layer, runtime: [...runtime, layer] };
  }

  async #base(sdk: Sdk, context: VenvContext): Promise<string> {
    const { interpreter, task } = context;
    const key = digest(JSON.stringify([interpreter.installation, interpreter.version, sdk]));
    while (this.#baseInProgress) {
      task.progress("Waiting for Python to be prepared");
      await unlessAborted(task.signal, this.#baseInProgress);
    }
    const found = this.#bases.find(key);
    if (found) return found;
    const making = this.#bases
      .make(key, async (venv) => {
        await this.#bases.dropUnfinished(UNFINISHED_BASE_MS);
        await makeBase(venv, sdk, context);
      })
      .finally(() => {
        this.#baseInProgress = undefined;
      });
    // If this attempt fails or is cancelled, the next plugin that waits makes its own.
    this.#baseInProgress = making.catch(() => {});
    return making;
  }

  /** Chooses among the project's own entry points, and ignores those of the libraries that it installed. */
  async #installedTarget(
    venv: string,
    dir: string,
    { signal }: Task,
    confinement: Confinement | undefined,
  ): Promise<string> {
    const { entryPoints } = await inspect(pythonOf(venv), signal, this.#deps, confinement);
    const own = entryPoints.filter(
      ({ path }) => !isWithin(venv, path) || existsSync(join(path, "direct_url.json")),
    );
    return chooseEntryPoint(own, dir).target;
  }

  #layersOf(name: string): VenvCache {
    return new VenvCache(join(this.#deps.home.envsDir, name));
  }
}

function packagesIn(siteDir: string): string[] {
  return readdirSync(siteDir).filter((entry) => /\.(dist|egg)-info$/.test(entry));
}
