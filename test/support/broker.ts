import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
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
import { linesOf } from "./lines.js";
import { createDatabase, dropDatabase, ON_POSTGRES } from "./postgres.js";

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
  daemon;
  #args;
  #channel;

  constructor({ config, files = {}, env, args = [], homeName = "home", builtins }: BrokerOptions = {}) {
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
    this.write({ ...files, ...(config && { "config.yaml": stringify(config) }) });
  }

  write(files: Record<string, string>) {
    writeFiles(this.home.root, files);
  }

  /** Runs `tenon serve` until it logs that it is ready. A launcher is a command that execs its arguments. */
  async start({ launcher = [] } = {}) {
    const [command, ...args] = [...launcher, process.execPath, TENON, "serve", ...this.#args];
    this.daemon = spawn(command, args, { env: this.env, stdio: ["ignore", "ignore", "pipe"] });
    this.#channel?.close();
    this.#channel = new Channel(this.address);
    await new Promise((ready, fail) => {
      linesOf(this.daemon.stderr).on("data", (line) => {
        const record = line.startsWith("{") ? JSON.parse(line) : { msg: line };
        this.log.push(record);
        if (record.msg === "ready") ready(undefined);
      });
      this.daemon.on("close", () =>
        fail(new Error(`The daemon exited:\n${JSON.stringify(this.log, null, 1)}`)),
      );
    });
    return this;
  }

  /** Gives the daemon's exit code. */
  async stop(signal: NodeJS.Signals = "SIGTERM") {
    if (this.daemon?.exitCode === null && this.daemon.signalCode === null) {
      this.daemon.kill(signal);
      await once(this.daemon, "exit");
    }
    return this.daemon?.exitCode;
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
