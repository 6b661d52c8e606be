import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type Command, Option } from "commander";
import { AdminService, type PluginEvent, PluginStatusSchema } from "#gen/admin";
import { Code, messageOf, TenonError } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import { brokerError } from "../../base/errors.js";
import { parseCount, repeated } from "../input/options.js";
import { usageError } from "../terminal/failure.js";
import { type JsonOption, jsonOption, printMessages } from "../terminal/json.js";
import { note, print } from "../terminal/output.js";
import { confirm, type YesOption } from "../terminal/prompt.js";
import { clientCommand, withDaemon } from "./connection.js";
import { findPlugin } from "./lookup.js";
import { addAcceptCommand } from "./plugin-accept.js";
import { addLoginCommand } from "./plugin-login.js";
import type { McpServer, MountOptions } from "./plugin-mount.js";
import { addRunCommand } from "./plugin-run.js";
import { printOrigins, printPlugin, printPlugins } from "./plugin-view.js";

interface LogsOptions {
  readonly lines?: number;
  readonly follow?: boolean;
}

export function addCommands(program: Command): Command {
  const plugin = program.command("plugin").description("list, add, update, reload and remove plugins");

  clientCommand(plugin, "list")
    .description("list the plugins, loaded or not")
    .addOption(jsonOption())
    .action(async ({ json }: JsonOption, command: Command) => {
      const { plugins } = await withDaemon(command, (daemon) => daemon.stub(AdminService).listPlugins({}));
      if (json) return printMessages(PluginStatusSchema, plugins);
      await printPlugins(plugins);
      await printOrigins(plugins);
    });

  addLifecycleCommands(plugin);
  addAcceptCommand(plugin);
  addLoginCommand(plugin, (daemon, name) => follow(daemon.stub(AdminService).reloadPlugin({ name })));

  clientCommand(plugin, "logs <name>")
    .description("print what a plugin has logged")
    .option("-n, --lines <count>", "how many of the last lines (default: 100)", parseCount)
    .option("-f, --follow", "go on printing new lines")
    .action((name: string, { lines, follow }: LogsOptions, command: Command) =>
      withDaemon(command, async (daemon) => {
        for await (const batch of daemon.stub(AdminService).readPluginLog({ name, lines, follow })) {
          if (batch.lines.length > 0) await print(batch.lines.join("\n"));
        }
      }),
    );

  addRunCommand(plugin);
  return plugin;
}

interface AddOptions extends YesOption, MountOptions {
  readonly mcp?: string;
  readonly from?: string;
  readonly link?: boolean;
  readonly replace?: boolean;
}

interface RemoveOptions extends YesOption {
  readonly keepData?: boolean;
}

type Source =
  | { case: "path" | "gitUrl" | "archiveUrl" | "npm" | "pypi"; value: string }
  | { case: "mcp"; value: McpServer };

const ACCEPT_PERMISSIONS = "agree to any further permissions that the new version asks for";

function addLifecycleCommands(plugin: Command): void {
  clientCommand(plugin, "add")
    .description("install, build and load a plugin, or mount MCP servers")
    .argument(
      "[source...]",
      "a folder, a single file, a .tgz or its URL, GIT-URL[#REF], npm:NAME[@RANGE] or pypi:NAME; or see --mcp and --from",
    )
    .addOption(
      new Option("--link", "run it from where it is, instead of from a copy").conflicts(["mcp", "from"]),
    )
    .option("--replace", "upgrade the installed plugin of that name, keeping its config and data")
    .option("--mcp <name>", "mount an MCP server under this name; its URL follows, or -- and its command")
    .option("--env <name=value>", "with --mcp: a variable for the server; may be repeated", repeated)
    .option("--header <name:value>", "with --mcp: a header for its URL; may be repeated", repeated)
    .addOption(
      new Option(
        "--from <file>",
        "mount the MCP servers in a desktop client's file: all, or those named",
      ).conflicts("mcp"),
    )
    .option("-y, --yes", ACCEPT_PERMISSIONS)
    .action(add);

  clientCommand(plugin, "update [name]")
    .description(
      "fetch the newest version that fits a plugin's origin, for one plugin or all that are loaded",
    )
    .option("-y, --yes", ACCEPT_PERMISSIONS)
    .action((name: string | undefined, options: YesOption, command: Command) =>
      withDaemon(command, (daemon) =>
        name === undefined ? updateAll(daemon, options) : update(daemon, name, options),
      ),
    );

  clientCommand(plugin, "rollback <name>")
    .description("go back to the version that the last upgrade replaced")
    .option("-y, --yes", "agree to any further permissions that the earlier version asks for")
    .action((name: string, options: YesOption, command: Command) =>
      withDaemon(command, (daemon) =>
        withConsent(options, (acceptPermissions) =>
          daemon.stub(AdminService).rollBackPlugin({ name, acceptPermissions }),
        ),
      ),
    );

  clientCommand(plugin, "load <name>")
    .description("start a plugin, now and whenever the daemon starts")
    .action((name: string, _, command: Command) =>
      withDaemon(command, (daemon) => follow(daemon.stub(AdminService).loadPlugin({ name }))),
    );

  clientCommand(plugin, "unload <name>")
    .description("stop a plugin until it is loaded again")
    .action(async (name: string, _, command: Command) => {
      await withDaemon(command, (daemon) => daemon.stub(AdminService).unloadPlugin({ name }));
      await print(`Unloaded ${name}`);
    });

  clientCommand(plugin, "reload <name>")
    .description("build a plugin again and swap its process, without dropping a call")
    .option("-y, --yes", ACCEPT_PERMISSIONS)
    .action((name: string, options: YesOption, command: Command) =>
      withDaemon(command, (daemon) =>
        withConsent(options, (acceptPermissions) =>
          daemon.stub(AdminService).reloadPlugin({ name, acceptPermissions }),
        ),
      ),
    );

  clientCommand(plugin, "remove <name>")
    .description("stop a plugin and delete its code, config, secrets, logs and data")
    .option("--keep-data", "keep its data directory")
    .option("-y, --yes", "do not ask first")
    .action((name: string, options: RemoveOptions, command: Command) =>
      withDaemon(command, (daemon) => remove(daemon, name, options)),
    );
}

async function add(words: string[], options: AddOptions, command: Command): Promise<void> {
  const { mcp, from, link, replace } = options;
  if (mcp === undefined && (options.env ?? options.header))
    throw usageError("--env and --header go with --mcp");
  const install = (daemon: Channel, source: Source): Promise<void> =>
    withConsent(options, (acceptPermissions) =>
      daemon.stub(AdminService).addPlugin({ source, link, replace, acceptPermissions }),
    );
  const { addFromFile, serverOf } = await import("./plugin-mount.js");
  if (from !== undefined) {
    return withDaemon(command, (daemon) =>
      addFromFile(from, words, (value) => install(daemon, { case: "mcp", value })),
    );
  }
  const source: Source =
    mcp === undefined ? sourceOf(words, options) : { case: "mcp", value: serverOf(mcp, words, options) };
  return withDaemon(command, (daemon) => install(daemon, source));
}

function sourceOf([text, ...others]: string[], { link }: AddOptions): Source {
  if (text === undefined || others.length > 0)
    throw usageError("Give one folder, file, URL or package, or use --mcp or --from");
  if (existsSync(text)) return { case: "path", value: resolve(text) };
  const source = remoteSource(text);
  if (!source)
    throw usageError(
      `"${text}" is neither a file or folder that exists, nor a Git URL, an archive's URL, npm:NAME or pypi:NAME`,
    );
  if (link) throw usageError("--link needs a path; anything else is always copied");
  return source;
}

function remoteSource(text: string): Source | undefined {
  for (const registry of ["npm", "pypi"] as const)
    if (text.startsWith(`${registry}:`)) return { case: registry, value: text.slice(registry.length + 1) };
  if (/^(https?|file):\/\/[^?#]*\.(tgz|tar\.gz)([?#]|$)/i.test(text))
    return /^file:/i.test(text)
      ? { case: "path", value: fileURLToPath(text) }
      : { case: "archiveUrl", value: text };
  const isGitUrl = /^([a-z][a-z0-9+.-]*:\/\/|(git\+)?[\w.-]+@[\w.-]+:)/i.test(text);
  return isGitUrl ? { case: "gitUrl", value: text } : undefined;
}

function update(daemon: Channel, name: string, options: YesOption): Promise<void> {
  return withConsent(options, (acceptPermissions) =>
    daemon.stub(AdminService).updatePlugin({ name, acceptPermissions }),
  );
}

/** A failure does not stop the rest. */
async function updateAll(daemon: Channel, options: YesOption): Promise<void> {
  const { plugins } = await daemon.stub(AdminService).listPlugins({});
  const updatable = plugins.filter(({ installed }) => installed);
  if (updatable.length === 0) note("No plugin has an origin to update from");
  const failed: string[] = [];
  for (const { name, state } of updatable) {
    try {
      // An update would start it.
      if (state === "available") note(`Skipping ${name}, which is not loaded`);
      else await update(daemon, name, options);
    } catch (error) {
      // With no daemon, every plugin would fail alike.
      if (error instanceof TenonError && error.code === Code.Unavailable && !error.reason) throw error;
      note(`${name} was not updated: ${messageOf(error)}`);
      failed.push(name);
    }
  }
  if (failed.length > 0) throw brokerError("UPDATE_REFUSED", `These were not updated: ${failed.join(", ")}`);
}

async function follow(events: AsyncIterable<PluginEvent>): Promise<void> {
  for await (const { body } of events) {
    if (body.case === "progress") note(body.value);
    else if (body.case === "plugin") await printPlugin(body.value);
  }
}

/** Tries again with exactly the permissions that the user was shown and agreed to. */
export async function withConsent(
  options: YesOption,
  attempt: (acceptPermissions: string[]) => AsyncIterable<PluginEvent>,
): Promise<void> {
  try {
    await follow(attempt([]));
  } catch (error) {
    if (!(error instanceof TenonError && error.reason === "PERMISSIONS_WIDENED" && error.detailsJson)) {
      throw error;
    }
    const { permissions }: { permissions: string[] } = JSON.parse(error.detailsJson);
    await confirm(`The new version asks for further permissions: ${permissions.join(", ")}.`, options);
    note(`Granting ${permissions.join(", ")}`);
    await follow(attempt(permissions));
  }
}

async function remove(daemon: Channel, name: string, options: RemoveOptions): Promise<void> {
  const { keepData } = options;
  // Nobody should be asked to confirm a name that they mistyped.
  if (!options.yes) await findPlugin(daemon, name);
  const what = keepData ? "secrets and logs, but keeps its data" : "secrets, logs and data";
  await confirm(`Removing ${name} deletes its installed code, config, ${what}.`, options);
  const { keptPath } = await daemon.stub(AdminService).removePlugin({ name, keepData });
  await print(keptPath ? `Removed ${name}. Its code is still in ${keptPath}` : `Removed ${name}`);
}
