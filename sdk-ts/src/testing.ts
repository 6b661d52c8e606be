import { type ChildProcessByStdio, spawn } from "node:child_process";
import { mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { stringify } from "lossless-json";
import { type Client, connect } from "./client.js";
import { Code, TenonError } from "./errors.js";
import { AdminService } from "./gen/tenon/v1/admin_pb.js";
import { currentHomeRoot, operatorAddress, socketsOf } from "./home.js";
import { Channel } from "./wire/channel.js";

export interface StartPluginOptions {
  /** The plugin has these from its first activation. */
  config?: Record<string, unknown>;
  secrets?: Record<string, string>;
  /** Folders with the plugins that it depends on or calls, already built. */
  pluginDirs?: readonly string[];
}

export interface PluginUnderTest {
  /** The operator's client of the daemon. */
  readonly client: Client;
  /** The temporary home, to give as TENON_HOME to the `tenon` command. */
  readonly home: string;
  /** The last lines of the plugin's log. */
  logs(): Promise<string[]>;
  /** Stops the daemon and deletes the home. It can be called again. */
  stop(): Promise<void>;
}

type Daemon = ChildProcessByStdio<null, null, Readable>;

/**
 * Builds and loads the plugin at `path` in a real daemon with a temporary home. The daemon is the
 * `tenon` in TENON_BIN, else the one on the PATH. A plugin that fails to start throws, and leaves nothing.
 */
export async function startPlugin(
  path: string | URL,
  options: StartPluginOptions = {},
): Promise<PluginUnderTest> {
  const source = resolve(path instanceof URL ? fileURLToPath(path) : path);
  const home = await mkdtemp(join(tmpdir(), "tenon-testing-"));
  const address = operatorAddress(socketsOf(home));
  const daemon = spawnDaemon(home, options.pluginDirs ?? []);
  const closed = new Promise((done) => daemon.once("close", done));
  const terminate = (): void => void daemon.kill();
  process.once("exit", terminate);
  const channel = new Channel(address);
  const client = connect({ address, token: "" });

  const stop = async (): Promise<void> => {
    client.close();
    channel.close();
    process.off("exit", terminate);
    terminate();
    await closed;
    await rm(home, { recursive: true, force: true });
  };

  try {
    await untilReady(daemon);
    const name = await install(channel, { source, home }, options);
    const logs = async (): Promise<string[]> => {
      const lines: string[] = [];
      for await (const batch of channel.stub(AdminService).readPluginLog({ name }))
        lines.push(...batch.lines);
      return lines;
    };
    return { client, home, logs, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function spawnDaemon(home: string, pluginDirs: readonly string[]): Daemon {
  const { TENON_ADDRESS: _address, TENON_TOKEN: _token, TENON_DATABASE: _database, ...env } = process.env;
  return spawn(env.TENON_BIN || "tenon", ["serve", ...pluginDirs.flatMap((dir) => ["--plugins", dir])], {
    // The user's cache saves preparing Python on every run.
    env: { ...env, TENON_HOME: home, TENON_CACHE: env.TENON_CACHE || join(currentHomeRoot(), "cache") },
    stdio: ["ignore", "ignore", "pipe"],
  });
}

function untilReady(daemon: Daemon): Promise<void> {
  return new Promise((ready, fail) => {
    const failWith = (message: string): void => fail(new TenonError(Code.Unavailable, message));
    const output: string[] = [];
    const lines = createInterface(daemon.stderr).on("line", (line) => {
      output.push(line);
      if (!line.includes('"msg":"ready"')) return;
      lines.close();
      // A daemon whose log nobody reads would block.
      daemon.stderr.resume();
      ready();
    });
    daemon.once("error", ({ message }) =>
      failWith(`Cannot run tenon (${message}). Put it on the PATH, or its path in TENON_BIN.`),
    );
    daemon.once("close", () => failWith(`The daemon ended before it was ready:\n${output.join("\n")}`));
  });
}

/** Links first and loads last, so that config and secrets can be set in between. Gives the plugin's name. */
async function install(
  channel: Channel,
  { source, home }: { source: string; home: string },
  { config = {}, secrets = {} }: StartPluginOptions,
): Promise<string> {
  const admin = channel.stub(AdminService);
  const link = join(home, "plugins", basename(source));
  await symlink(source, link);
  const name = (await admin.listPlugins({})).plugins.find(({ path }) => path === link)?.name;
  if (!name) {
    const message = `${source} is not a plugin: give a folder with a plugin.yaml and a valid name, or a *_plugin file`;
    throw new TenonError(Code.InvalidArgument, message);
  }
  for (const [key, value] of Object.entries(config)) {
    await admin.setPluginConfig({ name, key, valueJson: stringify(value) });
  }
  for (const [key, value] of Object.entries(secrets)) await admin.setPluginSecret({ name, key, value });
  for await (const _progress of admin.reloadPlugin({ name })) {
    // A failure quotes the build's last lines, so there is nothing to show meanwhile.
  }
  return name;
}
