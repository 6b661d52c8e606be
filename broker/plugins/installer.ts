import { existsSync, lstatSync, realpathSync } from "node:fs";
import { copyFile, mkdir, readlink, rm, stat, symlink } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import type { McpServer } from "#gen/admin";
import { Code, TenonError } from "#sdk/errors";
import { amended, brokerError, invalidRequest } from "../base/errors.js";
import { isWithin } from "../base/paths.js";
import { Sequence } from "../base/waiting.js";
import type { PluginHost } from "./host.js";
import { copyPlugin } from "./install/copy.js";
import { writeMount } from "./install/sources.js";
import { Staging } from "./install/staging.js";
import { readManifest } from "./manifest/manifest.js";
import { REQUIREMENTS, TOOL_SUFFIX, TOOLS_DIR } from "./manifest/python-entry.js";
import type { Plugin } from "./plugin.js";
import { inheritedEnvironment } from "./process/environment.js";
import { runStep, type Task } from "./process/steps.js";
import type { SupervisorParts } from "./runtime/lifecycle.js";

export interface AddRequest {
  readonly source: { readonly path: string } | { readonly gitUrl: string } | { readonly mcp: McpServer };
  readonly link: boolean;
  readonly replace: boolean;
  readonly acceptPermissions: readonly string[];
}

/** Puts plugins into the home and takes them out again, whole or not at all. */
export class Installer {
  readonly #host: PluginHost;
  readonly #parts: SupervisorParts;
  readonly #staging: Staging;
  readonly #changes = new Sequence();

  constructor(host: PluginHost, parts: SupervisorParts) {
    this.#host = host;
    this.#parts = parts;
    this.#staging = new Staging(parts.home.pluginsDir);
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

  /** Gives where the code still is, if it was not the home's to delete. */
  remove(name: string, { keepData }: { keepData: boolean }): Promise<string | undefined> {
    return this.#changes.run(async () => {
      const { config } = this.#parts;
      const plugin = await this.#host.catalog.lookUp(name);
      if (plugin.origin === "builtin")
        throw invalidRequest(`${name} is built in: it can be unloaded, but not removed`);
      this.#host.checkUnneeded(plugin);
      const keptPath = await this.#keptPath(plugin);
      config.removePlugin(name);
      // Discovery would find it again, and load it at the next start.
      if (!this.#isInHome(plugin) && !plugin.entryPoint) config.setPluginEnabled(name, false);
      await this.#erase(plugin, { keepData, keepCode: !this.#isInHome(plugin) });
      return keptPath;
    });
  }

  async #fetch({ source, link }: AddRequest, task: Task): Promise<string> {
    if ("path" in source) return source.path;
    if (link)
      throw invalidRequest(
        `Only a path can be linked, not ${"mcp" in source ? "an MCP server" : "a git URL"}`,
      );
    return "mcp" in source
      ? writeMount(source.mcp, await this.#staging.newFolder())
      : this.#clone(source.gitUrl, task);
  }

  async #install(source: string, request: AddRequest, task: Task): Promise<Plugin> {
    const { name } = readManifest(source);
    const { catalog } = this.#host;
    catalog.scan();
    // A folder takes the place of an entry point that does not run, as it would in discovery.
    const namesake = catalog.find(name);
    const existing = namesake?.entryPoint && namesake.supervisor.isAtRest ? undefined : namesake;
    const options = { ...task, acceptPermissions: request.acceptPermissions };
    if (existing?.path === source) return this.#host.reload(name, options);
    if (existing) this.#checkReplaceable(existing, request);

    const isFile = !(await stat(source)).isDirectory();
    const getsFolder = isFile && !request.link && source.endsWith(TOOL_SUFFIX);
    const entry = isFile && !getsFolder ? basename(source) : name;
    const target = join(this.#parts.home.pluginsDir, entry);
    if (target !== existing?.path && lstatSync(target, { throwIfNoEntry: false })) {
      throw invalidRequest(`${target} is in the way of the plugin ${name}`);
    }
    const staged = join(await this.#staging.newFolder(), entry);
    if (request.link) await symlink(source, staged);
    else if (getsFolder) await copyWithRequirements(source, staged);
    else await this.#copy(source, staged);
    task.signal.throwIfAborted();

    const oldLaunch = namesake?.supervisor.latest;
    const wasUnloaded = this.#parts.config.plugin(name).enabled === false;
    const hadData = existsSync(join(this.#parts.home.dataDir, name));
    const restoreSecrets = this.#referToSecrets(name, request);
    // It is built where it will run, since builds write their own path into what they make.
    const undo = this.#staging.swap(staged, target, existing?.path);
    try {
      return await this.#host.reload(name, options);
    } catch (error) {
      const plugin = catalog.get(name);
      // Once it has said Hello, what it lacks is most likely config or a secret, and those need it installed.
      if (plugin.supervisor.latest !== oldLaunch)
        throw withNote(error, `${name} stays installed. Load it once that is mended.`);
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

  /** Gives the function that undoes it. */
  #referToSecrets(name: string, { source }: AddRequest): () => void {
    if (!("mcp" in source)) return () => {};
    const { config } = this.#parts;
    const before = config.plugin(name).secretsFrom;
    config.setPluginSecretsFrom(name, source.mcp.secretsFrom);
    return () => config.setPluginSecretsFrom(name, before);
  }

  async #copy(source: string, target: string): Promise<void> {
    const { root } = this.#parts.home;
    if (isWithin(source, root))
      throw invalidRequest(`${source} holds the home folder, so add it with --link`);
    await copyPlugin(source, target);
  }

  async #clone(url: string, task: Task): Promise<string> {
    const name = basename(url.replace(/\/+$/, "").replace(/^.*:/, ""), ".git").toLowerCase();
    const dir = await this.#staging.newFolder();
    const path = join(dir, name);
    const { SSH_AUTH_SOCK } = process.env;
    await runStep(
      {
        label: "git clone",
        command: ["git", "clone", "--depth=1", "--", url, path],
        dir,
        env: { ...inheritedEnvironment(), SSH_AUTH_SOCK, GIT_TERMINAL_PROMPT: "0" },
      },
      task,
      this.#parts,
    );
    return path;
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

  /** The plugins folder may itself be a link, to code that is not the home's to delete. */
  #isInHome({ path }: Plugin): boolean {
    const { root, pluginsDir } = this.#parts.home;
    const dir = dirname(path);
    if (dir !== pluginsDir && dir !== join(pluginsDir, TOOLS_DIR)) return false;
    return existsSync(dir) && isWithin(realpathSync(root), realpathSync(dir));
  }
}

/** In a folder of its own, the file's requirements are not mixed up with another's. */
async function copyWithRequirements(file: string, folder: string): Promise<void> {
  const requirements = join(dirname(realpathSync(file)), REQUIREMENTS);
  await mkdir(folder);
  await copyFile(file, join(folder, basename(file)));
  if (existsSync(requirements)) await copyFile(requirements, join(folder, REQUIREMENTS));
}

function withNote(thrown: unknown, note: string): TenonError {
  const error = TenonError.from(thrown, Code.Internal);
  return amended(error, { message: `${error.message}\n${note}` });
}
