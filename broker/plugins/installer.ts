import { existsSync, lstatSync, realpathSync } from "node:fs";
import { mkdtemp, readlink, rm, stat, symlink } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import type { McpServer } from "#gen/admin";
import { Code, TenonError } from "#sdk/errors";
import { amended, brokerError, invalidRequest } from "../base/errors.js";
import { isWithin } from "../base/paths.js";
import { Sequence, unlessAborted } from "../base/waiting.js";
import { announceWait, type PluginHost } from "./host.js";
import { copyPlugin, copyWithRequirements } from "./install/copy.js";
import { clone, writeMount } from "./install/sources.js";
import { Staging, type Swap } from "./install/staging.js";
import { readManifest } from "./manifest/manifest.js";
import { TOOL_SUFFIX, TOOLS_DIR } from "./manifest/python-entry.js";
import type { Plugin } from "./plugin.js";
import type { Task } from "./process/steps.js";
import type { SupervisorDeps } from "./runtime/replica.js";

export interface AddRequest {
  readonly source: { readonly path: string } | { readonly gitUrl: string } | { readonly mcp: McpServer };
  readonly link: boolean;
  readonly replace: boolean;
  readonly acceptPermissions: readonly string[];
}

interface Install {
  readonly name: string;
  /** The path of the new code. */
  readonly source: string;
  /** Its own part of the staging folder. */
  readonly folder: string;
}

/** Adds plugins to the home and removes them, one change at a time for each name. */
export class Installer {
  readonly #host: PluginHost;
  readonly #deps: SupervisorDeps;
  readonly #staging: Staging;
  /** By the name of a plugin, while it has changes under way. */
  readonly #changes = new Map<string, Sequence>();
  readonly #underWay = new Set<Promise<unknown>>();

  constructor(host: PluginHost, deps: SupervisorDeps) {
    this.#host = host;
    this.#deps = deps;
    this.#staging = new Staging(deps.home.pluginsDir, deps.config);
  }

  /** Settles once no change is under way. */
  async idle(): Promise<void> {
    await Promise.allSettled(this.#underWay);
  }

  add(request: AddRequest, task: Task): Promise<Plugin> {
    const adding = this.#staging.withFolder(async (folder) => {
      const source = await this.#fetch(request, folder, task);
      if (!isAbsolute(source)) throw invalidRequest(`The path ${source} is not absolute`);
      const { name } = readManifest(resolve(source));
      if (this.#changes.has(name))
        task.progress(`Waiting for an earlier install or removal of ${name} to end`);
      return this.#inTurn(name, () =>
        this.#install({ name, source: resolve(source), folder }, request, task),
      );
    });
    return this.#track(adding);
  }

  /** Returns the path of the code if that was left in place, because it is linked or lies outside the home. */
  remove(name: string, { keepData }: { keepData: boolean }): Promise<string | undefined> {
    // An install of this plugin is interrupted, since nobody needs its build any more.
    const installing = this.#changes.has(name) ? this.#host.catalog.find(name) : undefined;
    if (installing?.origin === "user") {
      this.#host.checkNoDependents(installing);
      void installing.supervisor.unload();
    }
    return this.#inTurn(name, async () => {
      const { config } = this.#deps;
      if (installing && !this.#host.catalog.find(name)) return undefined;
      const plugin = await this.#host.catalog.lookUp(name);
      if (plugin.origin === "builtin")
        throw invalidRequest(`${name} is built in: it can be unloaded, but not removed`);
      this.#host.checkNoDependents(plugin);
      const keptPath = await this.#keptPath(plugin);
      config.removePlugin(name);
      // Discovery would find it again, and load it at the next start.
      if (!this.#isInHome(plugin) && !plugin.entryPoint) config.setPluginEnabled(name, false);
      await this.#erase(plugin, { keepData, keepCode: !this.#isInHome(plugin) });
      return keptPath;
    });
  }

  #inTurn<Result>(name: string, change: () => Promise<Result>): Promise<Result> {
    const changes = this.#changes.get(name) ?? new Sequence();
    this.#changes.set(name, changes);
    return this.#track(
      changes.run(change).finally(() => {
        if (!changes.isBusy) this.#changes.delete(name);
      }),
    );
  }

  #track<Result>(change: Promise<Result>): Promise<Result> {
    this.#underWay.add(change);
    return change.finally(() => this.#underWay.delete(change));
  }

  /** Returns the path of the plugin's code, which is put in the staging folder if it is not on disk yet. */
  async #fetch({ source, link }: AddRequest, folder: string, task: Task): Promise<string> {
    if ("path" in source) return source.path;
    const kind = "mcp" in source ? "an MCP server" : "a git URL";
    if (link) throw invalidRequest(`Only a path can be linked, not ${kind}`);
    const dir = await mkdtemp(join(folder, "source-"));
    return "mcp" in source ? writeMount(source.mcp, dir) : clone(source.gitUrl, dir, task, this.#deps);
  }

  async #install(install: Install, request: AddRequest, task: Task): Promise<Plugin> {
    task.signal.throwIfAborted();
    const { name, source, folder } = install;
    const { catalog } = this.#host;
    catalog.scan();
    // A folder takes the place of an entry point that does not run, as it would in discovery.
    const sameName = catalog.find(name);
    const existing = sameName?.entryPoint && sameName.supervisor.isStopped ? undefined : sameName;
    const options = { ...task, acceptPermissions: request.acceptPermissions };
    if (existing?.path === source) return this.#host.reload(name, options);
    if (existing) this.#checkReplaceable(existing, request);

    const { staged, target } = await this.#stage(install, request, existing);
    if (existing) {
      // An earlier reload may still be building in the folder that is about to be moved.
      announceWait(existing, task.progress);
      await unlessAborted(task.signal, existing.supervisor.settled());
    }
    task.signal.throwIfAborted();

    const oldLaunch = sameName?.supervisor.latest;
    const hadData = existsSync(join(this.#deps.home.dataDir, name));
    // It is built where it will run, since builds write their own path into what they make.
    const swap = this.#staging.swap(folder, { name, staged, target, replaced: existing?.path });
    const upgrade: Swap | undefined = existing && {
      commit: swap.commit,
      undo: () => {
        swap.undo();
        catalog.scan();
      },
    };
    try {
      if ("mcp" in request.source)
        this.#deps.config.setPluginSecretsFrom(name, request.source.mcp.secretsFrom);
      const plugin = await this.#host.reload(name, { ...options, upgrade });
      swap.commit();
      return plugin;
    } catch (error) {
      if (upgrade) {
        upgrade.undo();
        throw existing?.supervisor.session
          ? error
          : withNote(error, `The old version of ${name} stays installed.`);
      }
      const plugin = catalog.get(name);
      // A plugin that has said Hello most likely lacks only config or a secret, which can be set only while it is
      // installed.
      if (plugin.supervisor.latest !== oldLaunch) {
        swap.commit();
        throw withNote(error, `${name} stays installed. Load it once that is fixed.`);
      }
      swap.undo();
      await this.#erase(plugin, { keepData: hadData, keepCode: true });
      throw withNote(error, `${name} was not installed.`);
    }
  }

  /** Copies or links the code into the staging folder, and chooses its place in the plugins folder. */
  async #stage(
    { name, source, folder }: Install,
    { link }: AddRequest,
    existing: Plugin | undefined,
  ): Promise<{ staged: string; target: string }> {
    const { root, pluginsDir } = this.#deps.home;
    const isFile = !(await stat(source)).isDirectory();
    const getsFolder = isFile && !link && source.endsWith(TOOL_SUFFIX);
    const entry = isFile && !getsFolder ? basename(source) : name;
    const target = join(pluginsDir, entry);
    if (target !== existing?.path && lstatSync(target, { throwIfNoEntry: false })) {
      throw invalidRequest(`The plugin ${name} cannot be installed, because ${target} already exists`);
    }
    const staged = join(await mkdtemp(join(folder, "new-")), entry);
    if (link) await symlink(source, staged);
    else if (getsFolder) await copyWithRequirements(source, staged);
    else if (isWithin(source, root))
      throw invalidRequest(`${source} holds the home folder, so add it with --link`);
    else await copyPlugin(source, staged);
    return { staged, target };
  }

  async #erase(
    plugin: Plugin,
    { keepData, keepCode }: { keepData: boolean; keepCode: boolean },
  ): Promise<void> {
    await plugin.supervisor.unload();
    await plugin.log.close();
    // rm takes away a link itself, and never what it points to.
    const paths = [plugin.log.dir, !keepData && plugin.setup.dataDir, !keepCode && plugin.path];
    for (const path of paths) if (path) await rm(path, { recursive: true, force: true });
    await this.#host.environments.remove(plugin.name);
    await this.#host.sandboxes.remove(plugin.name);
    await this.#host.snapshots.remove(plugin.name);
    this.#host.catalog.forget(plugin);
    this.#host.catalog.scan();
  }

  async #keptPath(plugin: Plugin): Promise<string | undefined> {
    if (!this.#isInHome(plugin)) return plugin.path;
    return lstatSync(plugin.path, { throwIfNoEntry: false })?.isSymbolicLink()
      ? readlink(plugin.path)
      : undefined;
  }

  #checkReplaceable(existing: Plugin, { replace }: AddRequest): void {
    const inHome = this.#isInHome(existing);
    if (replace && inHome) return;
    const advice = inHome ? "add it with --replace to upgrade it" : "only one in the home can be replaced";
    throw brokerError("PLUGIN_EXISTS", `There is a plugin ${existing.name} at ${existing.path}; ${advice}`);
  }

  /** The plugins folder may itself be a link to code outside the home, which must not be deleted. */
  #isInHome({ path }: Plugin): boolean {
    const { root, pluginsDir } = this.#deps.home;
    const dir = dirname(path);
    if (dir !== pluginsDir && dir !== join(pluginsDir, TOOLS_DIR)) return false;
    return existsSync(dir) && isWithin(realpathSync(root), realpathSync(dir));
  }
}

function withNote(thrown: unknown, note: string): TenonError {
  const error = TenonError.from(thrown, Code.Internal);
  return amended(error, { message: `${error.message}\n${note}` });
}
