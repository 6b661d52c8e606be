import { existsSync, lstatSync, readdirSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Config } from "../../base/config/config.js";
import type { Home } from "../../base/home/home.js";
import { isWithin } from "../../base/paths.js";
import { unlessAborted } from "../../base/waiting.js";
import { startFailure } from "../errors.js";
import type { Command, Manifest } from "../manifest/manifest.js";
import { type PythonEntry, REQUIREMENTS } from "../manifest/python-entry.js";
import { chooseEntryPoint } from "../manifest/python-project.js";
import type { Task } from "../process/steps.js";
import type { Confinement } from "../sandbox/bubblewrap.js";
import { pythonInstallation } from "../sandbox/runtimes.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import { DEFAULT_INTERPRETER, inspect, PROBE, type StepParts } from "./interpreter.js";
import { digest, requirementsOf } from "./requirements.js";
import {
  install,
  makeBase,
  makeLayer,
  pipConfigOf,
  pythonOf,
  readSdk,
  type Sdk,
  siteDirOf,
  type Workshop,
} from "./venv.js";
import { Shelf } from "./venv-cache.js";

interface Parts extends StepParts {
  readonly home: Home;
  readonly config: Config;
}

export interface Program {
  readonly command: Command;
  /** What it has to read besides the plugin's code and the system. */
  readonly runtime: readonly string[];
}

interface Environment {
  readonly venv: string;
  readonly runtime: readonly string[];
}

/** Another daemon may be at work on a base that is younger. */
const UNFINISHED_BASE_MS = 24 * 60 * 60 * 1000;

/** One base for each interpreter holds the SDK. A plugin that needs more gets a layer of its own on top. */
export class PythonEnvironments {
  readonly #parts: Parts;
  readonly #bases: Shelf;
  #makingBase: Promise<unknown> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#bases = new Shelf(join(parts.home.cacheDir, "python"));
  }

  /** Gives the command that starts the plugin. The environment of the `running` command is left as it is. */
  async prepare(
    manifest: Manifest,
    entry: PythonEntry,
    { task, sandbox, running }: { task: Task; sandbox: Sandbox | undefined; running: Command | undefined },
  ): Promise<Program> {
    const program = this.#parts.config.python ?? DEFAULT_INTERPRETER;
    const interpreter = await inspect(program, task.signal, this.#parts);
    const workshop = { interpreter, task, parts: this.#parts };
    const { venv, runtime } = await this.#environment(manifest, entry, workshop, sandbox);
    await this.#layersOf(manifest.name).keepOnly([venv, running?.[0] ?? ""]);
    const target =
      entry.target ??
      (await this.#installedTarget(venv, manifest.dir, task, sandbox?.probing([...runtime, PROBE])));
    if (target.endsWith(".py") && !existsSync(target)) throw startFailure(`${target} does not exist`);
    return { command: [pythonOf(venv), "-m", "tenon_sdk.host", target], runtime };
  }

  remove(name: string): Promise<void> {
    return rm(join(this.#parts.home.envsDir, name), { recursive: true, force: true });
  }

  async #environment(
    { name, dir, env }: Manifest,
    entry: PythonEntry,
    workshop: Workshop,
    sandbox: Sandbox | undefined,
  ): Promise<Environment> {
    const { interpreter } = workshop;
    const sdk = readSdk();
    const isInstalled = entry.libraries === "interpreter";
    const theirs = isInstalled ? interpreter.siteDirs.filter(existsSync) : [];
    const { pipArgs, inputs } = isInstalled
      ? { pipArgs: [], inputs: theirs.map(packagesIn) }
      : await requirementsOf(entry, dir);
    const base = await this.#base(sdk, workshop);
    const runtime = [...pythonInstallation(interpreter.installation), base, pythonOf(base), ...theirs];
    if (isInstalled) await mkdir(dir, { recursive: true, mode: 0o700 });
    else if (pipArgs.length === 0) return { venv: base, runtime };

    const layers = this.#layersOf(name);
    const below = [...theirs, siteDirOf(base, interpreter)];
    const key = digest(JSON.stringify([below, dir, pipArgs, inputs]));
    const layer =
      layers.find(key) ??
      (await layers.make(key, async (venv) => {
        await makeLayer(venv, below, workshop);
        // Asking for the SDK too makes pip choose versions that suit both, or say why there are none.
        const wanted = [...(isInstalled ? sdk.dependencies : [`${sdk.name}==${sdk.version}`]), ...pipArgs];
        const request = { what: `the requirements of ${name}`, pipArgs: wanted, dir, env };
        if (!sandbox) return install(venv, request, workshop);
        // A single file's list lies beside it. A link there could lead anywhere.
        const list = join(dir, REQUIREMENTS);
        const lists =
          entry.libraries === "requirements" && lstatSync(list, { throwIfNoEntry: false })?.isFile()
            ? [list]
            : [];
        const read = [...runtime, ...lists, pipConfigOf(interpreter)];
        await sandbox.building(
          { read, write: [venv], inPlace: entry.libraries === "folder" },
          (confinement) => install(venv, { ...request, confinement }, workshop),
        );
      }));
    return { venv: layer, runtime: [...runtime, layer] };
  }

  async #base(sdk: Sdk, workshop: Workshop): Promise<string> {
    const { interpreter, task } = workshop;
    const key = digest(JSON.stringify([interpreter.installation, interpreter.version, sdk]));
    while (this.#makingBase) {
      task.progress("Waiting for Python to be prepared");
      await unlessAborted(task.signal, this.#makingBase);
    }
    const found = this.#bases.find(key);
    if (found) return found;
    const making = this.#bases
      .make(key, async (venv) => {
        await this.#bases.dropUnfinished(UNFINISHED_BASE_MS);
        await makeBase(venv, sdk, workshop);
      })
      .finally(() => {
        this.#makingBase = undefined;
      });
    // If this plugin gives up, the next one tries for itself.
    this.#makingBase = making.catch(() => {});
    return making;
  }

  /** The project's own entry points, and not those of the libraries that it brought. */
  async #installedTarget(
    venv: string,
    dir: string,
    { signal }: Task,
    confinement: Confinement | undefined,
  ): Promise<string> {
    const { entryPoints } = await inspect(pythonOf(venv), signal, this.#parts, confinement);
    const own = entryPoints.filter(
      ({ path }) => !isWithin(venv, path) || existsSync(join(path, "direct_url.json")),
    );
    return chooseEntryPoint(own, dir).target;
  }

  #layersOf(name: string): Shelf {
    return new Shelf(join(this.#parts.home.envsDir, name));
  }
}

function packagesIn(siteDir: string): string[] {
  return readdirSync(siteDir).filter((entry) => /\.(dist|egg)-info$/.test(entry));
}
