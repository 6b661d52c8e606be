import { existsSync, lstatSync, realpathSync } from "node:fs";
import { lutimes, mkdtemp, readlink, rm, stat, symlink } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { McpServer } from "#gen/admin";
import { Code, TenonError } from "#sdk/errors";
import type { SecretSource } from "../base/config/secrets.js";
import { amended, brokerError, invalidRequest } from "../base/errors.js";
import { isWithin } from "../base/paths.js";
import { Sequence, unlessAborted } from "../base/waiting.js";
import { announceWait, type PluginHost } from "./host.js";
import { digestOfPath, type Filter, listEntries } from "./install/contents.js";
import { copyPlugin, copyWithRequirements, isNeverCopied } from "./install/copy.js";
import {
  type History,
  historyDir,
  historyOf,
  PREVIOUS_CODE,
  type Receipt,
  type Release,
  removeHistory,
  versionOf,
} from "./install/history.js";
import { describeOrigin, type Origin } from "./install/origin.js";
import { checkSignature, notSigned, readSignature } from "./install/signature.js";
import { type Fetched, fetchCode, isLocal, writeMount } from "./install/sources.js";
import { Staging, type Swap } from "./install/staging.js";
import { isLower, statedVersion } from "./install/versions.js";
import { readManifest } from "./manifest/manifest.js";
import { TOOL_SUFFIX, TOOLS_DIR } from "./manifest/python-entry.js";
import type { Plugin } from "./plugin.js";
import type { Task } from "./process/steps.js";
import type { SupervisorDeps } from "./runtime/replica.js";

export interface AddRequest {
  readonly source: Origin | { readonly case: "mcp"; readonly value: McpServer };
  readonly link: boolean;
  readonly replace: boolean;
  readonly acceptPermissions: readonly string[];
}

interface ChangeRequest {
  readonly name: string;
  readonly acceptPermissions: readonly string[];
}

/** New code that is on disk. */
interface NewCode extends Fetched {
  readonly name: string;
  /** Its own part of the staging folder. */
  readonly folder: string;
}

/** New code that is ready to take its place. */
interface Change extends ChangeRequest {
  readonly folder: string;
  readonly staged: string;
  readonly target: string;
  readonly existing: Plugin | undefined;
  readonly history: History;
  readonly secretsFrom: SecretSource | undefined;
  /** Throws to refuse the version in the new code's Hello. */
  readonly checkVersion?: (version: string) => void;
}

const KINDS = {
  path: "an archive",
  archiveUrl: "an archive",
  gitUrl: "a git URL",
  npm: "a package from npm",
  pypi: "a package from PyPI",
  mcp: "an MCP server",
};

/** Adds, updates, rolls back and removes the home's plugins, one change at a time for each name. */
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
      const code = await this.#fetch(request, folder, task);
      return this.#inTurn(code.name, task, () => this.#install(code, request, task));
    });
    return this.#track(adding);
  }

  /** Fetches from the plugin's origin again, and upgrades to what is there unless that is what it has. */
  update({ name, acceptPermissions }: ChangeRequest, task: Task): Promise<Plugin> {
    return this.#inTurn(name, task, async () => {
      const plugin = await this.#host.catalog.lookUp(name);
      const { receipt } = this.#releaseOf(plugin);
      if (!receipt) {
        const advice =
          "Only a plugin that `plugin add` copied has one, and `plugin add --replace` gives it one";
        throw brokerError("UPDATE_REFUSED", `${name} has no origin to update from. ${advice}`);
      }
      const request = { source: receipt.origin, link: false, replace: true, acceptPermissions };
      return this.#staging.withFolder(async (folder) => {
        const code = await this.#fetch(request, folder, task);
        if (code.name === name) return this.#install(code, { ...request, isUpdate: true }, task);
        const message = `${describeOrigin(receipt.origin)} now holds the plugin ${code.name}, and not ${name}`;
        throw brokerError("UPDATE_REFUSED", message);
      });
    });
  }

  /** Brings back the code that the last upgrade replaced, and drops the present code. */
  rollBack({ name, acceptPermissions }: ChangeRequest, task: Task): Promise<Plugin> {
    return this.#inTurn(name, task, async () => {
      const { config, home } = this.#deps;
      config.refreshPlugins();
      const existing = await this.#host.catalog.lookUp(name);
      const previous = historyOf(home.pluginsDir, existing)?.previous;
      if (!previous) throw brokerError("NO_PREVIOUS_VERSION", `${name} has no earlier version to go back to`);
      if (config.allowedSigners && !previous.receipt)
        throw notSigned(`The earlier version of ${name} is not signed`);
      const receipt = previous.receipt && (await this.#checked(name, previous.receipt));
      const staged = join(historyDir(home.pluginsDir, name), PREVIOUS_CODE);
      const target = this.#freePlace(name, previous.entry, existing);
      await markAsEdited(staged);
      task.progress(`Rolling ${name} back to ${versionOf(previous) || "its earlier version"}`);
      const change = {
        name,
        staged,
        target,
        existing,
        acceptPermissions,
        // Only a mount brings its own source of secrets. Any other is the operator's setting.
        secretsFrom: receipt ? config.plugin(name).secretsFrom : previous.secretsFrom,
      };
      return this.#staging.withFolder((folder) =>
        this.#swapIn({ ...change, folder, history: { current: { ...previous, receipt } } }, task),
      );
    });
  }

  /** Returns the path of the code if that was left in place, because it is linked or lies outside the home. */
  remove(name: string, { keepData }: { keepData: boolean }): Promise<string | undefined> {
    // An install of this plugin is interrupted, since nobody needs its build any more.
    const installing = this.#changes.has(name) ? this.#host.catalog.find(name) : undefined;
    if (installing?.origin === "user") {
      this.#host.checkNoDependents(installing);
      void installing.supervisor.unload();
    }
    return this.#inTurn(name, undefined, async () => {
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
      await this.#deps.secrets.forget(name);
      await this.#deps.pins.forget(name);
      return keptPath;
    });
  }

  #inTurn<Result>(name: string, task: Task | undefined, change: () => Promise<Result>): Promise<Result> {
    if (this.#changes.has(name))
      task?.progress(`Waiting for an earlier install or removal of ${name} to end`);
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

  /** Puts the code in the staging folder if it is not on disk yet. */
  async #fetch({ source, link }: AddRequest, folder: string, task: Task): Promise<NewCode> {
    const { config } = this.#deps;
    const { catalog, environments, sandboxes } = this.#host;
    if (link && (source.case === "mcp" || !isLocal(source)))
      throw invalidRequest(`Only a folder or a single file can be linked, not ${KINDS[source.case]}`);
    config.refreshPlugins();
    if (config.allowedSigners && link) throw notSigned("A linked plugin can change at any time");
    if (config.allowedSigners && (source.case === "mcp" || source.case === "pypi"))
      throw notSigned(`There is no place for a signature in ${KINDS[source.case]}`);

    const dir = await mkdtemp(join(folder, "source-"));
    // Which plugin a download holds is known only afterwards.
    const names = [...config.pluginNames(), ...catalog.all().map(({ name }) => name)];
    const wheelsOnly =
      config.sandbox === "strict" ||
      names.some((name) => sandboxes.isolationOf(name, undefined) === "strict");
    const fetched =
      source.case === "mcp"
        ? { path: await writeMount(source.value, dir) }
        : await fetchCode(source, dir, task, { ...this.#deps, environments, wheelsOnly });
    return { ...fetched, name: readManifest(fetched.path).name, folder };
  }

  async #install(code: NewCode, request: AddRequest & { isUpdate?: boolean }, task: Task): Promise<Plugin> {
    task.signal.throwIfAborted();
    const { name, path, folder } = code;
    const { source, acceptPermissions, isUpdate } = request;
    const { config, home } = this.#deps;
    const { catalog } = this.#host;
    catalog.scan();
    // A folder takes the place of an entry point that does not run, as it would in discovery.
    const sameName = catalog.find(name);
    const existing = sameName?.entryPoint && sameName.supervisor.isStopped ? undefined : sameName;
    if (existing?.path === path) {
      if (config.allowedSigners)
        throw notSigned(`${path} is installed already, and \`plugin reload\` builds it again`);
      return this.#host.reload(name, { ...task, acceptPermissions });
    }
    if (existing) this.#checkReplaceable(existing, request);

    const { staged, target } = await this.#stage(code, request, existing);
    const receipt = await this.#receipt(code, request, staged, task);
    const previous = existing && this.#releaseOf(existing);
    if (isUpdate && existing && receipt?.digest === previous?.receipt?.digest) {
      task.progress(`${name} is up to date`);
      return existing;
    }
    const secretsFrom = source.case === "mcp" ? source.value.secretsFrom : config.plugin(name).secretsFrom;
    const current = {
      entry: relative(home.pluginsDir, target),
      statedVersion: code.version ?? versionAt(path),
      receipt,
    };
    const downgradeTo = (helloVersion?: string): string | undefined =>
      previous && describeDowngrade(name, previous, { ...current, helloVersion });
    const checkVersion = (helloVersion?: string): void => {
      const downgrade = isUpdate && downgradeTo(helloVersion);
      if (downgrade)
        throw brokerError("UPDATE_REFUSED", `${downgrade}. To go on, use \`plugin add --replace\``);
    };
    checkVersion();
    const change = { name, folder, staged, target, existing, acceptPermissions, secretsFrom, checkVersion };
    const plugin = await this.#swapIn({ ...change, history: { current, previous } }, task);
    const downgrade = downgradeTo(plugin.supervisor.hello?.version);
    if (downgrade) task.progress(downgrade);
    return plugin;
  }

  /** Records what was fetched, and refuses it unless it is signed as config.yaml asks. */
  async #receipt(
    code: NewCode,
    { source, link }: AddRequest,
    staged: string,
    task: Task,
  ): Promise<Receipt | undefined> {
    if (link || source.case === "mcp") return undefined;
    // A local folder may change at any time, so it is the copy that counts.
    const files = isWithin(code.folder, code.path) ? code.path : staged;
    return this.#checked(code.name, {
      origin: { case: source.case, value: source.value },
      digest: await digestOfPath(files, task.signal),
      resolved: code.resolved,
      signature: await readSignature(files),
    });
  }

  async #checked(name: string, receipt: Receipt): Promise<Receipt> {
    const { allowedSigners } = this.#deps.config;
    if (!allowedSigners) return receipt;
    const { digest, signature } = receipt;
    return { ...receipt, signer: await checkSignature({ name, digest }, signature, allowedSigners) };
  }

  /** What is installed now, whether or not `plugin add` put it there. */
  #releaseOf(plugin: Plugin): Release {
    const { config, home } = this.#deps;
    const recorded = historyOf(home.pluginsDir, plugin)?.current;
    return {
      entry: relative(home.pluginsDir, plugin.path),
      statedVersion: recorded?.receipt ? recorded.statedVersion : versionAt(plugin.path),
      helloVersion: plugin.supervisor.hello?.version ?? recorded?.helloVersion,
      receipt: recorded?.receipt,
      secretsFrom: config.plugin(plugin.name).secretsFrom,
    };
  }

  /** Puts staged code in place, builds it and starts it. If that fails, what was there before is put back. */
  async #swapIn(change: Change, task: Task): Promise<Plugin> {
    const { name, folder, staged, target, existing, history, acceptPermissions, checkVersion } = change;
    const { catalog } = this.#host;
    if (existing) {
      // An earlier reload may still be building in the folder that is about to be moved.
      announceWait(existing, task.progress);
      await unlessAborted(task.signal, existing.supervisor.settled());
    }
    task.signal.throwIfAborted();

    const oldLaunch = catalog.find(name)?.supervisor.latest;
    const oldManifest = existing?.tryReadManifest();
    const hadData = existsSync(join(this.#deps.home.dataDir, name));
    // It is built where it will run, since builds write their own path into what they make.
    const swap = this.#staging.swap(folder, { name, staged, target, replaced: existing?.path }, () => {
      const helloVersion = catalog.find(name)?.supervisor.hello?.version;
      return { ...history, current: { ...history.current, helloVersion } };
    });
    const upgrade: Swap | undefined = existing && {
      commit: swap.commit,
      undo: () => {
        swap.undo();
        catalog.scan();
      },
    };
    try {
      const { config } = this.#deps;
      if (!isDeepStrictEqual(config.plugin(name).secretsFrom, change.secretsFrom))
        config.setPluginSecretsFrom(name, change.secretsFrom);
      const plugin = await this.#host.reload(name, {
        ...task,
        acceptPermissions,
        upgrade,
        oldManifest,
        checkVersion,
        isCopy: history.current.receipt !== undefined,
      });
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
    { name, path: source, folder }: NewCode,
    { link }: AddRequest,
    existing: Plugin | undefined,
  ): Promise<{ staged: string; target: string }> {
    const { root } = this.#deps.home;
    const isFile = !(await stat(source)).isDirectory();
    const getsFolder = isFile && !link && source.endsWith(TOOL_SUFFIX);
    const entry = isFile && !getsFolder ? basename(source) : name;
    const target = this.#freePlace(name, entry, existing);
    const staged = join(await mkdtemp(join(folder, "new-")), entry);
    if (link) await symlink(source, staged);
    else if (getsFolder) await copyWithRequirements(source, staged);
    else if (isWithin(source, root))
      throw invalidRequest(`${source} holds the home folder, so add it with --link`);
    else await copyPlugin(source, staged);
    return { staged, target };
  }

  #freePlace(name: string, entry: string, existing: Plugin | undefined): string {
    const target = join(this.#deps.home.pluginsDir, entry);
    if (target === existing?.path || !lstatSync(target, { throwIfNoEntry: false })) return target;
    throw invalidRequest(`The plugin ${name} cannot be installed, because ${target} already exists`);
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
    await removeHistory(this.#deps.home.pluginsDir, plugin.name);
    await this.#host.environments.remove(plugin.name);
    await this.#host.sandboxes.remove(plugin.name);
    await this.#host.snapshots.remove(plugin.name);
    plugin.onDemand.lastRegistration.remove();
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

/** A broken project file must not keep a plugin that does not need it from being installed or replaced. */
function versionAt(path: string): string | undefined {
  try {
    return statedVersion(path, readManifest(path));
  } catch {
    return undefined;
  }
}

/** The versions in the files decide. Where those are missing or the same, the versions in the Hellos do. */
function describeDowngrade(name: string, old: Release, next: Release): string | undefined {
  const differ = old.statedVersion && next.statedVersion && old.statedVersion !== next.statedVersion;
  const [from, to] = differ ? [old.statedVersion, next.statedVersion] : [old.helloVersion, next.helloVersion];
  return from && to && isLower(to, from)
    ? `This is a downgrade of ${name}, from ${from} to ${to}`
    : undefined;
}

/** A build tool that goes by file times would take what it made of the newer version for up to date. */
async function markAsEdited(code: string): Promise<void> {
  if (!lstatSync(code).isDirectory()) return;
  const now = new Date();
  const isSource: Filter = (path, item) =>
    (item.isFile() || item.isDirectory()) && item.name !== "node_modules" && !isNeverCopied(join(code, path));
  for (const { path } of await listEntries(code, isSource)) await lutimes(join(code, path), now, now);
}
