import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { DescService } from "@bufbuild/protobuf";
import { ToolService } from "#gen/tools";
import type { ChannelOptions, Stub } from "#sdk/wire/channel";
import { linesOf } from "../support/lines.js";
import { ReleasedClient } from "./client.js";
import { type Release, TODAYS_COMMAND } from "./releases.js";

/** A temporary home that a release's daemon or today's can serve. Its clients are always the release's. */
export class Home {
  /** A scratch folder that holds the home, and in which commands run. */
  readonly dir = mkdtempSync(join(tmpdir(), "tenon-released-"));
  readonly root = join(this.dir, "home");
  readonly release: Release;
  readonly client: ReleasedClient;
  readonly env: NodeJS.ProcessEnv;
  #daemon: ChildProcess | undefined;
  #address = "";

  private constructor(release: Release, client: ReleasedClient) {
    this.release = release;
    this.client = client;
    // The user's own TENON_ADDRESS or TENON_DATABASE would lead to their real data.
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("TENON_"));
    this.env = {
      ...Object.fromEntries(inherited),
      TENON_HOME: this.root,
      // Python is prepared once for all runs, and today's daemon finds the cache that the release made.
      TENON_CACHE: join(release.root, ".tools/cache"),
    };
    mkdirSync(this.root, { mode: 0o700 });
  }

  static async of(release: Release): Promise<Home> {
    return new Home(release, await ReleasedClient.of(release));
  }

  /** Writes a file at a path relative to the scratch folder, and gives its whole path. */
  write(path: string, content: string | Uint8Array): string {
    const file = join(this.dir, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
    return file;
  }

  /** Runs `tenon serve` until it logs that it is ready. */
  async start(whose: "released" | "today's"): Promise<void> {
    const command = whose === "released" ? this.release.command : TODAYS_COMMAND;
    const daemon = spawn(process.execPath, [command, "serve"], {
      env: this.env,
      stdio: ["ignore", "ignore", "pipe"],
    });
    this.#daemon = daemon;
    const log: string[] = [];
    await new Promise<void>((ready, fail) => {
      linesOf(daemon.stderr).on("data", (line: string) => {
        log.push(line);
        if (line.startsWith("{") && JSON.parse(line).msg === "ready") ready();
      });
      daemon.on("close", () => fail(new Error(`The daemon (${whose}) exited:\n${log.join("\n")}`)));
    });
    this.#address ||= (await this.tenon("address")).trim();
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    const daemon = this.#daemon;
    if (daemon?.exitCode === null && daemon.signalCode === null) {
      daemon.kill(signal);
      await once(daemon, "exit");
    }
    this.client.disconnect();
  }

  async close(): Promise<void> {
    await this.stop();
    rmSync(this.dir, { recursive: true, force: true });
  }

  /** A service as the operator uses it, or as the given caller does. */
  stub<Service extends DescService>(service: Service, caller: ChannelOptions = {}): Stub<Service> {
    return this.client.stub(service, this.#address, caller);
  }

  async call(tool: string, input: object = {}, caller?: ChannelOptions): Promise<Record<string, unknown>> {
    const request = { tool, inputJson: JSON.stringify(input) };
    return JSON.parse((await this.stub(ToolService, caller).callTool(request)).outputJson);
  }

  /** Runs the release's command and gives its output. It throws if the command fails. */
  tenon(...args: string[]): Promise<string> {
    return this.run(this.release.command, args);
  }

  async run(command: string, args: string[], stdin = ""): Promise<string> {
    const options = { cwd: this.dir, env: this.env, maxBuffer: 2 ** 26 };
    const running = promisify(execFile)(process.execPath, [command, ...args], options);
    // A command that reads nothing may have ended before this is written.
    running.child.stdin?.on("error", () => {}).end(stdin);
    return (await running).stdout;
  }
}
