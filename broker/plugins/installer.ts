import { existsSync, lstatSync, realpathSync } from "node:fs";
import { readlink, rm, stat, symlink } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import type { McpServer } from "#gen/admin";
import { Code, TenonError } from "#sdk/errors";
import { amended, brokerError, invalidRequest } from "../base/errors.js";
import { isWithin } from "../base/paths.js";
import { Sequence } from "../base/waiting.js";
import type { PluginHost } from "./host.js";
import { copyPlugin, copyWithRequirements } from "./install/copy.js";
import { clone, writeMount } from "./install/sources.js";
import { Staging } from "./install/staging.js";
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

/** Adds plugins to the home and removes them, one change at a time. */
export class Installer {
  readonly #host: PluginHost;
  readonly #deps: SupervisorDeps;
  readonly #staging: Staging;
  readonly #changes = new Sequence();

  constructor(host: PluginHost, deps: SupervisorDeps) {
    this.#host = host;
    this.#deps = deps;
    this.#staging = new Staging(deps.home.pluginsDir);
  }

  /** Settles once no change is under way. */
  idle(): Promise<void> {
    return this.#changes.run(async () => {});
  }

  add(request: AddRequest, task: Task): Promise<Plugin> {
    return this.#changes.run(async () => {
      try {
        const source = await this.#fetch(request, task);
        if (!isAbsolute(source)) throw invalidRequest(`The path ${source} is not absolute`);
        return await this.#install(resolve(source), request, task);
      } finally {
        await this.#staging.clear();
      }
    });
  }

  /** Returns the path of the code if that was left in place, because it is linked or lies outside the home. */
  remove(name: string, { keepData }: { keepData: boolean }): Promise<string | undefined> {
    return this.#changes.run(async () => {
      const { config } = this.#deps;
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

  /** Returns the path of the plugin's code, which is put in the staging folder if it is not on disk yet. */
  async #fetch({ source, link }: AddRequest, task: Task): Promise<string> {
    if ("path" in source) return source.path;
    const kind = "mcp" in source ? "an MCP server" : "a git URL";
    if (link) throw invalidRequest(`Only a path can be linked, not ${kind}`);
    const dir = await this.#staging.newFolder();
    return "mcp" in source ? writeMount(source.mcp, dir) : clone(source.gitUrl, dir, task, this.#deps);
  }

  async #install(source: string, request: AddRequest, task: Task): Promise<Plugin> {
    const { name } = readManifest(source);
    const { catalog } = this.#host;
    catalog.scan();
    // A folder takes the place of an entry point that does not run, as it would in discovery.
    const sameName = catalog.find(name);
    const existing = sameName?.entryPoint && sameName.supervisor.isStopped ? undefined : sameName;
    const options = { ...task, acceptPermissions: request.acceptPermissions };
    if (existing?.path === source) return this.#host.reload(name, options);
    if (existing) this.#checkReplaceable(existing, request);

    const { staged, target } = await this.#stage(source, name, request, existing);
    task.signal.throwIfAborted();

    const oldLaunch = sameName?.supervisor.latest;
    const wasUnloaded = this.#deps.config.plugin(name).enabled === false;
    const hadData = existsSync(join(this.#deps.home.dataDir, name));
    const restoreSecrets = this.#setSecretsFrom(name, request);
    // It is built where it will run, since builds write their own path into what they make.
    const undo = this.#staging.swap(staged, target, existing?.path);
    try {
      return await this.#host.reload(name, options);
    } catch (error) {
      const plugin = catalog.get(name);
      // A plugin that has said Hello most likely lacks only config or a secret, which can be set only while it is
      // installed.
      if (plugin.supervisor.latest !== oldLaunch)
        throw withNote(error, `${name} stays installed. Load it once that is fixed.`);
      restoreSecrets();
      if (!existing) {
        await this.#erase(plugin, { keepData: hadData, keepCode: false });
        throw withNote(error, `${name} was not installed.`);
      }
      undo();
      catalog.scan();
      if (wasUnloaded) await this.#host.unload(name);
      throw error;
    }
  }

  /** Copies or links the code into the staging folder, and chooses its place in the plugins folder. */
  async #stage(
    source: string,
    name: string,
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
    const staged = join(await this.#staging.newFolder(), entry);
    if (link) await symlink(source, staged);
    else if (getsFolder) await copyWithRequirements(source, staged);
    else if (isWithin(source, root))
      throw invalidRequest(`${source} holds the home folder, so add it with --link`);
    else await copyPlugin(source, staged);
    return { staged, target };
  }

  /** Points a mounted server's `secrets_from` at its client's file, and returns the undo. */
  #setSecretsFrom(name: string, { source }: AddRequest): () => void {
    if (!("mcp" in source)) return () => {};
    const { config } = this.#deps;
    const before = config.plugin(name).secretsFrom;
    config.setPluginSecretsFrom(name, source.mcp.secretsFrom);
    return () => config.setPluginSecretsFrom(name, before);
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
