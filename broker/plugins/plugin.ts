import { join } from "node:path";
import { Code, messageOf } from "#sdk/errors";
import type { Limits } from "../base/config/limits.js";
import type { SlotPool } from "../base/deadlock.js";
import { brokerError } from "../base/errors.js";
import { didYouMean } from "../base/nearest.js";
import type { Execution, ToolProvider } from "../tools/tool.js";
import type { DiscoveredPlugin } from "./manifest/discovery.js";
import { defaultManifest, type Manifest, readManifest } from "./manifest/manifest.js";
import { OnDemand, type OnDemandDeps } from "./on-demand/on-demand.js";
import { Gate } from "./runtime/gate.js";
import { PluginLog } from "./runtime/plugin-log.js";
import { Registrations } from "./runtime/registrations.js";
import type { SupervisorDeps } from "./runtime/replica.js";
import type { CommandRun, Session } from "./runtime/session.js";
import { PluginSetup } from "./runtime/setup.js";
import { Supervisor } from "./runtime/supervisor.js";

export type PluginDeps = SupervisorDeps & OnDemandDeps;

/** An installed plugin, and all that belongs to it whether or not it runs. */
export class Plugin implements ToolProvider {
  readonly name: string;
  readonly origin: "builtin" | "user";
  readonly principalId: string;
  /** Its folder, or its single file. */
  path: string;
  entryPoint: string | undefined;
  readonly setup: PluginSetup;
  readonly log: PluginLog;
  readonly registrations: Registrations;
  readonly gate: Gate<Session>;
  readonly supervisor: Supervisor;
  readonly onDemand: OnDemand;
  readonly #limits: Limits;

  constructor({ name, origin, path, entryPoint }: DiscoveredPlugin, deps: PluginDeps) {
    const { home, limits } = deps;
    this.#limits = limits;
    this.name = name;
    this.origin = origin;
    this.principalId = `plugin:${name}`;
    this.path = path;
    this.entryPoint = entryPoint;
    this.setup = new PluginSetup(name, deps);
    this.log = new PluginLog(join(home.logsDir, "plugins", name), limits.maxLogFileBytes, this.setup.secrets);
    this.registrations = new Registrations(this, deps);
    this.gate = new Gate(name, limits);
    this.onDemand = new OnDemand(this, deps);
    this.supervisor = new Supervisor(this, {
      ...deps,
      onPluginState: (_, state) => {
        deps.onPluginState(name, state);
        this.onDemand.follow();
      },
    });
  }

  /** Reads the manifest from disk, which may have changed since the plugin was started. */
  readManifest(): Manifest {
    const { name, path, entryPoint: target } = this;
    if (target) {
      const entry = { kind: "python", target, libraries: "interpreter" } as const;
      return defaultManifest(path, { name, dir: this.setup.dataDir, entry });
    }
    const manifest = readManifest(path);
    if (manifest.name === this.name) return manifest;
    const message = `${this.path} now names the plugin ${manifest.name}: unload ${this.name}, and load ${manifest.name}`;
    throw brokerError("INVALID_MANIFEST", message, { code: Code.FailedPrecondition });
  }

  /** Returns undefined for a broken manifest. Loading the plugin is what reports the error. */
  tryReadManifest(): Manifest | undefined {
    try {
      return this.readManifest();
    } catch {
      return undefined;
    }
  }

  execute(execution: Execution): void {
    const { call, tool } = execution;
    // The tool's own timeout is for its work, and so begins after a start.
    const isTimedLater = this.onDemand.use() && call.timeoutMs === tool.definition.timeoutMs;
    if (isTimedLater) call.retime(this.#limits.callTimeoutMs, "limits.call_timeout");
    this.gate.enter({
      call,
      tool,
      bytes: execution.input.length,
      isFlowControlled: execution.isFlowControlled,
      run: (session, release, waited) => {
        if (isTimedLater && !session.launch.suspension) call.retime(call.timeoutMs, undefined);
        if (waited && execution.rerouted()) release();
        else session.execute(execution, release);
      },
    });
  }

  mask(secret: string): void {
    this.setup.secrets.mask(secret);
  }

  redact(text: string, isCut: boolean): string {
    return isCut ? this.setup.secrets.redactTruncated(text) : this.setup.secrets.redact(text);
  }

  get slots(): SlotPool {
    return this.gate;
  }

  /** A command takes a slot like a call, so that a reload waits for it too. */
  runCommand(run: CommandRun): void {
    this.onDemand.use();
    this.gate.enter({
      call: run.call,
      bytes: 0,
      run: (session, release) => {
        const names = this.registrations.commands.map(({ name }) => name);
        if (names.includes(run.name)) return session.runCommand(run, release);
        const message = `Plugin ${this.name} has no command "${run.name}"${didYouMean(run.name, names)}`;
        run.call.fail(brokerError("COMMAND_NOT_FOUND", message));
        release();
      },
    });
  }

  /** Sends a change of config or secrets to the running replicas, and undoes it if that ends one of them. */
  async applySettings(undo: () => void): Promise<void> {
    const { sessions, idle } = this.supervisor;
    if (idle) this.onDemand.follow();
    const kept = new Map(sessions.map(({ launch }) => [launch, launch.keptSettings]));
    for (const launch of kept.keys()) launch.keptSettings = undefined;
    this.sendContext();
    await Promise.all(sessions.map((session) => session.caughtUp()));
    const lost = sessions.find(({ launch }) => launch.hasCrashed)?.launch;
    if (!lost) return;
    undo();
    for (const [launch, settings] of kept) launch.keptSettings = settings;
    this.sendContext();
    await lost.cleanUp();
    const message = `The change was undone, and ${this.name} restarts with its old settings: ${lost.explanation}`;
    throw brokerError("INVALID_CONFIG", this.setup.secrets.redact(message));
  }

  /** Tells each running replica that the active stack, its config or its secrets have changed. */
  sendContext(): void {
    for (const session of this.supervisor.sessions) {
      try {
        const { plan, keptSettings } = session.launch;
        session.changeContext(this.setup.context(plan.manifest, keptSettings));
      } catch (error) {
        this.log.note(`The new context was not sent: ${messageOf(error)}`);
      }
    }
  }
}
