import semver from "semver";
import type { Hello, PluginContext, Registration } from "#gen/plugin";
import { Code, messageOf, TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { brokerError } from "../../base/errors.js";
import type { Reason } from "../../base/reasons.js";
import { PROTOCOL_VERSION } from "../../base/version.js";
import { aborted, deferred, unlessAborted, within } from "../../base/waiting.js";
import type { LaunchToken, LaunchTokens } from "../../policy/access/credentials.js";
import { pluginPrincipal } from "../../policy/access/principal.js";
import type { Command, Manifest } from "../manifest/manifest.js";
import { runnerEnvironment } from "../manifest/programs.js";
import type { Child, Children } from "../process/children.js";
import type { MemoryGuard } from "../process/memory-guard.js";
import { RecentOutput } from "../process/output.js";
import type { Confinement } from "../sandbox/bubblewrap.js";
import type { Debugging } from "./debugging.js";
import { Link } from "./link.js";
import type { ProcessLog } from "./plugin-log.js";
import { withinSuspendable } from "./timers.js";

/** Everything that is needed to start a plugin's process. */
export interface LaunchPlan {
  readonly manifest: Manifest;
  readonly command: Command;
  /** These come from the manifest, unless config.yaml overrides them. */
  readonly permissions: readonly string[];
  readonly minTrust: number | undefined;
  readonly memoryLimitBytes: number;
  /** Undefined outside the sandbox. */
  readonly confinement: Confinement | undefined;
  readonly snapshot?: CodeSnapshot | undefined;
  /** Whether the command runs the snapshot, in place of the plugin's own files. */
  readonly runsSnapshot?: boolean;
  /** Of the code before it started, for a plugin that starts on demand. */
  readonly fingerprint?: string | undefined;
}

/** A copy of a plugin's code as it was started, from which that version can run after its files were edited. */
export interface CodeSnapshot {
  readonly dir: string;
  /** Returns the plan as it is if the plugin's own files are unchanged, and else one that runs the copy. */
  restore(plan: LaunchPlan): Promise<LaunchPlan>;
}

/** The part of a plugin's context that the operator sets. */
export type Settings = Pick<PluginContext, "configJson" | "secrets">;

export interface LaunchDeps {
  readonly children: Children;
  readonly memoryGuard: MemoryGuard;
  readonly tokens: LaunchTokens<Link>;
  readonly limits: Limits;
  readonly debugging: Debugging;
  /** The gRPC target of the plugins' socket. */
  readonly address: string;
}

/** How long to wait for a stream's end after its process's exit, since the stream may still hold answers. */
const STREAM_END_MS = 100;
/** How long to wait for the exit after the stream's end. A dying runtime may close its sockets well before it. */
const EXIT_MS = 1000;
/** How a shell, or env, says that it did not find a program. */
const NOT_FOUND = "exited with code 127";

/** One process of a plugin, from its start to its end. */
export class Launch {
  readonly plan: LaunchPlan;
  readonly link: Link;
  /** Aborted the moment that the process can no longer be used. */
  readonly lost: AbortSignal;
  readonly warnings: string[] = [];
  hello: Hello | undefined;
  /** The plugin's latest tools and commands. */
  registration: Registration | undefined;
  onRegistration: (() => void) | undefined;
  /** Set if the process was killed for passing its memory limit. */
  memoryFault: string | undefined;
  /** The settings that it was activated with. */
  settings: Settings | undefined;
  /** Earlier settings that it is given in place of the present ones, with which it does not start. */
  keptSettings: Settings | undefined;
  /** Set once a reload has tried to replace it. The plugin's files may hold another version from then on. */
  mayBeOutdated = false;

  readonly #deps: LaunchDeps;
  readonly #log: ProcessLog;
  readonly #output = new RecentOutput();
  readonly #token: LaunchToken;
  readonly #loss = new AbortController();
  readonly #helloReceived = deferred<Hello>();
  readonly #streamEnd = deferred<void>();
  #child: Child | undefined;
  /** What went wrong, as the rest of a sentence about the plugin, such as "exited with code 3". */
  #fault: string | undefined;
  #isDeactivated = false;
  #diagnosis: Promise<void> | undefined;
  #stopped: Promise<void> | undefined;

  constructor(plan: LaunchPlan, deps: LaunchDeps, log: ProcessLog) {
    this.plan = plan;
    this.#deps = deps;
    this.#log = log;
    this.lost = this.#loss.signal;
    this.link = new Link({
      redact: (text) => log.secrets.redact(text),
      hello: this.#helloReceived.resolve,
      registration: (registration) => {
        this.registration = registration;
        this.onRegistration?.();
      },
      broken: (violation) => {
        if (violation) this.abandon(violation, brokerError("PROTOCOL_VIOLATION", `The plugin ${violation}`));
        else this.#streamEnd.resolve();
      },
    });
    this.#token = deps.tokens.issue(pluginPrincipal(plan.manifest.name, plan.permissions), this.link);
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  /** Set while its plugin is in debug mode, and aborted when that ends. */
  get suspension(): AbortSignal | undefined {
    return this.#deps.debugging.suspension(this.plan.manifest.name);
  }

  /** The plan that starts this same version again. */
  async planAgain(): Promise<LaunchPlan> {
    const { plan } = this;
    return this.mayBeOutdated && plan.snapshot ? plan.snapshot.restore(plan) : plan;
  }

  /** Whether it was lost before anybody asked it to stop. */
  get hasCrashed(): boolean {
    return this.lost.aborted && !this.#isDeactivated;
  }

  /** Why the process was lost, with its last output. It is complete once `cleanUp` has settled. */
  get explanation(): string {
    return `${this.plan.manifest.name} ${this.#fault}. ${this.#output.describe()}`;
  }

  /** Spawns the process and waits for its Hello, which `check` may refuse. On failure nothing is left running. */
  async start(signal: AbortSignal, check?: (hello: Hello) => void): Promise<void> {
    try {
      signal.throwIfAborted();
      await this.#spawn();
      const outcome = Promise.race([
        this.#helloReceived.promise,
        aborted(this.lost).then(() => "lost" as const),
      ]);
      const { startTimeoutMs } = this.#deps.limits;
      const hello = await withinSuspendable(startTimeoutMs, this.suspension, unlessAborted(signal, outcome));
      if (hello === undefined) this.abandon(this.#explainNoHello());
      if (typeof hello !== "object")
        throw await this.#failure("START_FAILED", hello === "lost" ? " before it said Hello" : "");
      this.hello = hello;
      this.warnings.push(...checkHello(hello, this.plan.manifest.name));
      check?.(hello);
    } catch (error) {
      await this.stop();
      throw error;
    }
  }

  /** Sends Activate and waits for the registration. On failure nothing is left running. */
  async activate(context: PluginContext, signal: AbortSignal): Promise<void> {
    const { startTimeoutMs } = this.#deps.limits;
    this.settings = { configJson: context.configJson, secrets: context.secrets };
    try {
      const request = { case: "activate", value: { context } } as const;
      const answer = this.link.ask(request, "registration", startTimeoutMs, this.suspension);
      await unlessAborted(signal, answer);
    } catch (error) {
      if (signal.aborted) {
        await this.stop();
        throw error;
      }
      if (this.link.closedWith(error)) throw await this.#failure("ACTIVATE_FAILED", " while activating");
      const hint = TenonError.from(error).reason === "NO_ANSWER" ? " (limits.start_timeout)" : "";
      this.abandon(`failed to activate: ${messageOf(error)}${hint}`);
      throw await this.#failure("ACTIVATE_FAILED");
    }
  }

  /** Lets the plugin save its state, then stops it whatever it answered. Its time runs once `suspension` is aborted. */
  async deactivate(suspension?: AbortSignal): Promise<void> {
    const { deactivateTimeoutMs } = this.#deps.limits;
    this.#isDeactivated = true;
    try {
      await this.link.ask({ case: "deactivate", value: {} }, "resultJson", deactivateTimeoutMs, suspension);
    } catch (error) {
      if (TenonError.from(error).code === Code.Unimplemented && this.#child) {
        // Such a plugin saves its state when the stream ends.
        this.link.close(this.#exitedError("was stopped"));
        await withinSuspendable(deactivateTimeoutMs, suspension, this.#child.exited);
      } else this.#log.note(`Deactivate failed: ${messageOf(error)}`);
    }
    await this.stop();
  }

  /** Marks the process as lost, and fails its open calls. */
  abandon(fault: string, status?: TenonError): void {
    this.#fault ??= fault;
    this.#loss.abort();
    const hint = `; see "tenon plugin logs ${this.plan.manifest.name}"`;
    this.link.close(this.#exitedError(this.#fault, hint), status);
  }

  /** Ends the process within a bounded time. It may be called more than once. */
  stop(): Promise<void> {
    this.#stopped ??= (async () => {
      this.link.close(this.#exitedError(this.#fault ?? "was stopped"));
      this.#token.revoke();
      await this.#child?.stop();
    })();
    return this.#stopped;
  }

  /** Waits until it is known why the process was lost, and stops what remains of it. */
  async cleanUp(): Promise<void> {
    await this.#diagnosis;
    await this.stop();
  }

  async #spawn(): Promise<void> {
    const { manifest, command, confinement } = this.plan;
    const env = manifest.tools ? runnerEnvironment(manifest.name, manifest.version) : manifest.env;
    const child = await this.#deps.children.spawn(command, {
      dir: manifest.dir,
      confinement,
      env: { ...env, TENON_ADDRESS: this.#deps.address, TENON_TOKEN: this.#token.value },
      onLines: (stream, lines) => this.#output.add(this.#log.record(stream, lines)),
    });
    this.#child = child;
    const unwatch = this.#deps.memoryGuard.watch(child.pid, this.plan.memoryLimitBytes, (fault) => {
      this.memoryFault = fault;
      this.abandon(fault);
    });
    void child.exited.then(unwatch);
    void Promise.race([child.exited, this.#streamEnd.promise]).then(() => {
      this.#diagnosis = this.#diagnose(child);
      // This comes second, since those who hear of the loss call `cleanUp`, which has to find the diagnosis.
      this.#loss.abort();
    });
  }

  async #diagnose(child: Child): Promise<void> {
    if (this.link.isAttached) await within(STREAM_END_MS, this.#streamEnd.promise);
    const exit = await within(EXIT_MS, child.exited);
    this.abandon(exit?.how ?? "closed its stream");
  }

  async #failure(reason: Reason, when = ""): Promise<TenonError> {
    await this.cleanUp();
    const { manifest, confinement } = this.plan;
    const mayBeHidden = confinement && this.#fault === NOT_FOUND;
    this.#fault += when;
    if (mayBeHidden)
      this.#fault += `. If the sandbox hides its program, add that folder to plugins.${manifest.name}.sandbox_paths.read in config.yaml`;
    return brokerError(reason, this.explanation);
  }

  #explainNoHello(): string {
    const limit = `within ${this.#deps.limits.startTimeoutMs} ms (limits.start_timeout)`;
    return this.link.isAttached
      ? `connected, but did not say Hello ${limit}`
      : `did not connect ${limit}; a plugin must dial TENON_ADDRESS and open Attach with TENON_TOKEN`;
  }

  #exitedError(fault: string, hint = ""): TenonError {
    return brokerError(
      "PLUGIN_EXITED",
      `Plugin ${this.plan.manifest.name} ${fault} before it answered${hint}`,
    );
  }
}

/** Returns warnings about a Hello, or throws if the plugin cannot be used. */
export function checkHello(hello: Hello, name: string): string[] {
  const versions = `protocol version ${hello.protocolVersion}, and this broker speaks ${PROTOCOL_VERSION}`;
  if (hello.protocolVersion > PROTOCOL_VERSION) {
    throw brokerError("PROTOCOL_TOO_NEW", `${name} speaks ${versions}; upgrade Tenon`);
  }
  const warnings: string[] = [];
  if (hello.protocolVersion < PROTOCOL_VERSION) warnings.push(`It speaks the older ${versions}`);
  if (hello.name && hello.name !== name)
    warnings.push(`It calls itself "${hello.name}", but runs as ${name}`);
  if (!semver.valid(hello.version)) warnings.push(`Its version "${hello.version}" is not a semantic version`);
  return warnings;
}
