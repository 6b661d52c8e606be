import type { Hello, PluginContext, Registration } from "#gen/plugin";
import { Code, messageOf, TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { brokerError } from "../../base/errors.js";
import type { Reason } from "../../base/reasons.js";
import { aborted, deferred, unlessAborted, within } from "../../base/waiting.js";
import type { LaunchToken, LaunchTokens } from "../../policy/access/credentials.js";
import { pluginPrincipal } from "../../policy/access/principal.js";
import { protocolViolation, startFailure } from "../errors.js";
import type { Command, Manifest } from "../manifest/manifest.js";
import type { Child, Children } from "../process/children.js";
import { inheritedEnvironment } from "../process/environment.js";
import type { MemoryGuard } from "../process/memory-guard.js";
import { RecentOutput } from "../process/output.js";
import type { Confinement } from "../sandbox/bubblewrap.js";
import { checkHello } from "./hello.js";
import { Link, NO_ANSWER } from "./link.js";
import type { ProcessLog } from "./plugin-log.js";

/** All that it takes to start a plugin. A restart after a crash uses the same one. */
export interface LaunchPlan {
  readonly manifest: Manifest;
  readonly command: Command;
  /** The manifest's, unless the operator overrides them. */
  readonly permissions: readonly string[];
  readonly minTrust: number | undefined;
  readonly memoryLimitBytes: number;
  /** Undefined outside the sandbox. */
  readonly confinement: Confinement | undefined;
}

export interface LaunchParts {
  readonly children: Children;
  readonly memoryGuard: MemoryGuard;
  readonly tokens: LaunchTokens<Link>;
  readonly limits: Limits;
  /** The gRPC target of the plugins' socket. */
  readonly address: string;
}

/** A process's exit and its stream's end come in either order, and the first should not hide the other. */
const SETTLE_MS = 100;

/** One process of a plugin, from its start to its end. */
export class Launch {
  readonly plan: LaunchPlan;
  readonly link: Link;
  /** Aborted the moment that the process can no longer be used. */
  readonly lost: AbortSignal;
  readonly warnings: string[] = [];
  /** The plugin's latest tools and commands. */
  registration: Registration | undefined;
  onRegistration: (() => void) | undefined;
  /** How it passed its memory limit, if it did. */
  excess: string | undefined;

  readonly #parts: LaunchParts;
  readonly #log: ProcessLog;
  readonly #output = new RecentOutput();
  readonly #token: LaunchToken;
  readonly #loss = new AbortController();
  readonly #greeting = deferred<Hello>();
  readonly #streamEnd = deferred<void>();
  #child: Child | undefined;
  #hello: Hello | undefined;
  /** What went wrong, to follow the plugin's name, such as "exited with code 3". */
  #fault: string | undefined;
  #diagnosis: Promise<void> | undefined;
  #stopped: Promise<void> | undefined;

  constructor(plan: LaunchPlan, parts: LaunchParts, log: ProcessLog) {
    this.plan = plan;
    this.#parts = parts;
    this.#log = log;
    this.lost = this.#loss.signal;
    this.link = new Link({
      redact: (text) => log.secrets.redact(text),
      hello: this.#greeting.resolve,
      registration: (registration) => {
        this.registration = registration;
        this.onRegistration?.();
      },
      broken: (violation) => {
        if (violation) this.abandon(violation, protocolViolation(`The plugin ${violation}`));
        else this.#streamEnd.resolve();
      },
    });
    this.#token = parts.tokens.issue(pluginPrincipal(plan.manifest.name, plan.permissions), this.link);
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  get hello(): Hello | undefined {
    return this.#hello;
  }

  /** Why the process was lost, with its last output. It is complete once `cleanUp` has settled. */
  get explanation(): string {
    return `${this.plan.manifest.name} ${this.#fault}. ${this.#output.describe()}`;
  }

  /** Goes as far as an acceptable Hello. On failure nothing is left running. */
  async start(signal: AbortSignal): Promise<Hello> {
    try {
      signal.throwIfAborted();
      await this.#spawn();
      const outcome = Promise.race([this.#greeting.promise, aborted(this.lost).then(() => "lost" as const)]);
      const hello = await within(this.#parts.limits.startTimeoutMs, unlessAborted(signal, outcome));
      if (hello === undefined) this.abandon(this.#explainSilence());
      if (typeof hello !== "object")
        throw await this.#failure(hello === "lost" ? " before it said Hello" : "");
      this.#hello = hello;
      this.warnings.push(...checkHello(hello, this.plan.manifest.name));
      return hello;
    } catch (error) {
      await this.stop();
      throw error;
    }
  }

  /** On failure nothing is left running. */
  async activate(context: PluginContext, signal: AbortSignal): Promise<void> {
    const { startTimeoutMs } = this.#parts.limits;
    try {
      const answer = this.link.ask({ case: "activate", value: { context } }, "registration", startTimeoutMs);
      await unlessAborted(signal, answer);
    } catch (error) {
      if (signal.aborted) {
        await this.stop();
        throw error;
      }
      if (this.link.closedWith(error)) throw await this.#failure(" while activating", "ACTIVATE_FAILED");
      const hint = TenonError.from(error).reason === NO_ANSWER ? " (limits.start_timeout)" : "";
      this.abandon(`failed to activate: ${messageOf(error)}${hint}`);
      throw await this.#failure("", "ACTIVATE_FAILED");
    }
  }

  /** Lets the plugin save its state, then stops it whatever it answered. */
  async deactivate(): Promise<void> {
    const { deactivateTimeoutMs } = this.#parts.limits;
    try {
      await this.link.ask({ case: "deactivate", value: {} }, "resultJson", deactivateTimeoutMs);
    } catch (error) {
      if (TenonError.from(error).code === Code.Unimplemented && this.#child) {
        // Such a plugin saves its state when the stream ends.
        this.link.close(this.#gone("was stopped"));
        await within(deactivateTimeoutMs, this.#child.exited);
      } else this.#log.note(`Deactivate failed: ${messageOf(error)}`);
    }
    await this.stop();
  }

  /** Gives the process up, failing its open calls. */
  abandon(fault: string, status?: TenonError): void {
    this.#fault ??= fault;
    this.#loss.abort();
    this.link.close(this.#gone(this.#fault), status);
  }

  /** Bounded and repeatable. */
  stop(): Promise<void> {
    this.#stopped ??= (async () => {
      this.link.close(this.#gone(this.#fault ?? "was stopped"));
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
    const child = await this.#parts.children.spawn(command, {
      dir: manifest.dir,
      confinement,
      env: {
        ...inheritedEnvironment(),
        ...manifest.env,
        TENON_ADDRESS: this.#parts.address,
        TENON_TOKEN: this.#token.value,
      },
      onLines: (stream, lines) => this.#output.add(this.#log.record(stream, lines)),
    });
    this.#child = child;
    const unwatch = this.#parts.memoryGuard.watch(child.pid, this.plan.memoryLimitBytes, (fault) => {
      this.excess = fault;
      this.abandon(fault);
    });
    void child.exited.then(unwatch);
    void Promise.race([child.exited, this.#streamEnd.promise]).then(() => {
      this.#diagnosis = this.#diagnose(child);
    });
  }

  async #diagnose(child: Child): Promise<void> {
    this.#loss.abort();
    if (this.link.isAttached) await within(SETTLE_MS, this.#streamEnd.promise);
    const exit = await within(SETTLE_MS, child.exited);
    this.abandon(exit?.how ?? "closed its stream");
  }

  async #failure(when: string, reason?: Reason): Promise<TenonError> {
    await this.cleanUp();
    this.#fault += when;
    return startFailure(this.explanation, reason);
  }

  #explainSilence(): string {
    const limit = `within ${this.#parts.limits.startTimeoutMs} ms (limits.start_timeout)`;
    return this.link.isAttached
      ? `connected, but did not say Hello ${limit}`
      : `did not connect ${limit}; a plugin must dial TENON_ADDRESS and open Attach with TENON_TOKEN`;
  }

  #gone(fault: string): TenonError {
    return brokerError("PLUGIN_EXITED", `Plugin ${this.plan.manifest.name} ${fault} before it answered`);
  }
}
