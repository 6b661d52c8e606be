import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { stringify } from "yaml";
import { AdminService } from "#gen/admin";
import { MemoryService } from "#gen/memory";
import { ToolService } from "#gen/tools";
import { TrustService } from "#gen/trust";
import { Channel } from "#sdk/wire/channel";
import { homeAt, operatorAddress } from "../../broker/base/home/home.js";
import { embedDaemon, spawnDaemon } from "./daemon.js";
import { createDatabase, dropDatabase, ON_POSTGRES } from "./postgres.js";
import { createSqliteFile } from "./sqlite.js";

export const ROOT = resolve(import.meta.dirname, "../..");
export const TENON = join(ROOT, "bin/tenon.js");
/** Python is prepared once for all homes and runs. `env: { TENON_CACHE: "" }` gives a home its own cache. */
export const SHARED_CACHE = join(ROOT, ".tools/cache");

export interface BrokerOptions {
  /** config.yaml. */
  config?: object;
  /** Files to put in the home, by relative path, such as "plugins/echo_plugin.js". */
  files?: Record<string, string>;
  /** Added to the environment of the daemon and the CLI. */
  env?: Record<string, string>;
  /** Added to `tenon serve`. */
  args?: string[];
  /** The home's path below the temporary folder. */
  homeName?: string;
  /** Runs the built-in plugin, which is otherwise left out. */
  builtins?: boolean;
  /**
   * Runs the daemon as `tenon serve`, for a test that signals it, measures it or has `tenon stop` end it.
   * That costs a second, so without this the daemon runs in the test's process whenever it can.
   */
  ownProcess?: boolean;
}

/** A daemon in the test's process is told these, or does not read them. It shares the other variables. */
const PER_DAEMON = ["TENON_HOME", "TENON_CACHE", "TENON_DATABASE", "TENON_ADDRESS", "TENON_TOKEN"];

function needsOwnEnvironment(env: NodeJS.ProcessEnv) {
  const names = Object.keys({ ...process.env, ...env });
  return names.some((name) => !PER_DAEMON.includes(name) && env[name] !== process.env[name]);
}

export function writeFiles(dir: string, files: Record<string, string>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
}

/** A real daemon in a temporary home. */
export class TestBroker {
  /** A scratch folder that holds the home. */
  readonly dir = mkdtempSync(join(tmpdir(), "tenon-test-"));
  /** The daemon's log records, over all its runs. */
  readonly log = [];
  readonly home;
  readonly address;
  /** A file or a URL, for `openStore`. */
  readonly database;
  readonly env;
  #running;
  #ownProcess;
  #args;
  #channel;

  constructor({
    config,
    files = {},
    env,
    args = [],
    homeName = "home",
    builtins,
    ownProcess,
  }: BrokerOptions = {}) {
    this.home = homeAt(join(this.dir, homeName));
    this.address = operatorAddress(this.home);
    this.database = ON_POSTGRES ? createDatabase() : this.home.databaseFile;
    const { TENON_ADDRESS: _address, TENON_TOKEN: _token, ...inherited } = process.env;
    this.env = {
      ...inherited,
      TENON_HOME: this.home.root,
      TENON_CACHE: SHARED_CACHE,
      TENON_DATABASE: ON_POSTGRES ? this.database : "",
      TENON_NO_BUILTINS: builtins ? "" : "1",
      ...env,
    };
    this.#args = args;
    this.#ownProcess = ownProcess;
    this.write({ ...files, ...(config && { "config.yaml": stringify(config) }) });
  }

  write(files: Record<string, string>) {
    writeFiles(this.home.root, files);
  }

  /** Runs the daemon until it is ready. A launcher is a command that execs its arguments. */
  async start({ launcher = [] } = {}) {
    const { home, env } = this;
    const onLog = (record) => void this.log.push(record);
    if (this.#ownProcess || launcher.length > 0 || needsOwnEnvironment(env)) {
      this.#running = spawnDaemon([...launcher, process.execPath, TENON, "serve", ...this.#args], env, onLog);
    } else {
      mkdirSync(home.root, { recursive: true });
      if (!env.TENON_DATABASE && !existsSync(home.databaseFile)) createSqliteFile(home.databaseFile);
      const cacheDir = env.TENON_CACHE || home.cacheDir;
      this.#running = embedDaemon({ ...home, cacheDir }, this.#args, env.TENON_DATABASE, onLog);
    }
    this.#channel?.close();
    this.#channel = new Channel(this.address);
    await this.#running.ready;
    return this;
  }

  /** The daemon's process. */
  get daemon() {
    if (!this.#running?.child) throw new Error("Only a started broker with ownProcess: true has a process");
    return this.#running.child;
  }

  /** Gives the daemon's exit code. */
  async stop(signal: NodeJS.Signals = "SIGTERM") {
    return this.#running?.stop(signal);
  }

  async close() {
    this.#channel?.close();
    await this.stop();
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 3 });
    rmSync(this.home.socketDir, { recursive: true, force: true });
    if (ON_POSTGRES) await dropDatabase(this.database);
  }

  /** The operator's stub of any service. */
  stub(service) {
    return this.#channel.stub(service);
  }

  get admin() {
    return this.stub(AdminService);
  }

  get tools() {
    return this.stub(ToolService);
  }

  get memory() {
    return this.stub(MemoryService);
  }

  get trust() {
    return this.stub(TrustService);
  }

  /** A unary CallTool as the operator. */
  async call(tool: string, input: object = {}, request: object = {}) {
    const { outputJson } = await this.tools.callTool({ tool, inputJson: JSON.stringify(input), ...request });
    return JSON.parse(outputJson);
  }

  async plugin(name: string) {
    return (await this.admin.listPlugins({})).plugins.find((plugin) => plugin.name === name);
  }

  /** Runs the tenon command to its end. */
  async cli(args: string[], { stdin = "", cwd = this.dir, env = {} } = {}) {
    if (args[0] === "stop" && this.#running && !this.#running.child) {
      throw new Error("tenon stop would end the test's own process. Give the broker ownProcess: true");
    }
    const child = spawn(process.execPath, [TENON, ...args], { env: { ...this.env, ...env }, cwd });
    child.stdin.on("error", () => {}).end(stdin);
    const [stdout, stderr, [code]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, "exit"),
    ]);
    return { code, stdout, stderr };
  }
}

/** A home for the current test alone, with no daemon yet. */
export function prepareBroker(options?: BrokerOptions) {
  const broker = new TestBroker(options);
  onTestFinished(() => broker.close());
  return broker;
}

/** A running daemon for the current test alone. To share one, use TestBroker in beforeAll. */
export function startBroker(options?: BrokerOptions) {
  return prepareBroker(options).start();
}
