import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "#sdk/errors";
import type { Config } from "../../base/config/config.js";
import type { Home } from "../../base/home/home.js";
import type { Manifest } from "../manifest/manifest.js";
import type { SupervisedPlugin } from "../runtime/replica.js";
import type { Supervisor } from "../runtime/supervisor.js";
import { fingerprintOf } from "./fingerprint.js";
import { LastRegistration } from "./last-registration.js";

export interface OnDemandDeps {
  readonly home: Home;
  readonly config: Config;
  /** Starts an idle plugin. */
  wake(name: string): Promise<void>;
  /** Whether a plugin that depends on it has a process. */
  isNeeded(name: string): boolean;
}

interface DemandedPlugin extends SupervisedPlugin {
  readonly path: string;
  readonly supervisor: Supervisor;
}

/** A running plugin is looked at this often in each timeout, which spares its calls a look at the clock. */
const LOOKS_PER_TIMEOUT = 4;
const RETRY_MS = 1000;
/** Looking at an idle plugin's files takes at most about this share of the time. */
const MAX_LOOKING_SHARE = 0.01;
/** A plugin that writes to its own folder would otherwise be started for that again and again. */
const MAX_STARTS_FOR_CHANGES = 2;

/** Stops a plugin that starts on demand while nobody calls it, and starts it for a call or for a change of its code. */
export class OnDemand {
  readonly lastRegistration: LastRegistration;
  readonly #plugin: DemandedPlugin;
  readonly #deps: OnDemandDeps;
  #timer: NodeJS.Timeout | undefined;
  /** Counts each `follow`, which outdates a look that is under way. */
  #epoch = 0;
  #wasUsed = false;
  #quietLooks = 0;
  /** That of the code which was last started, or tried. */
  #fingerprint: string | undefined;
  #startsForChanges = 0;
  #isWaking = false;
  #retryAtMs = 0;

  constructor(plugin: DemandedPlugin, deps: OnDemandDeps) {
    this.#plugin = plugin;
    this.#deps = deps;
    this.lastRegistration = new LastRegistration(deps.home, plugin.name);
  }

  /** Undefined for a plugin that always runs. */
  get #timeoutMs(): number | undefined {
    return this.#deps.config.idleTimeoutMs(this.#plugin.name);
  }

  /** Undefined for a plugin that always runs. */
  async fingerprint(manifest: Manifest): Promise<string | undefined> {
    return this.#timeoutMs ? fingerprintOf(this.#plugin.path, manifest, this.#deps.config) : undefined;
  }

  /** Loads the plugin as idle, if it starts on demand and this very code has registered before. Gives whether it did. */
  async restore(manifest: Manifest, permissions: readonly string[]): Promise<boolean> {
    const fingerprint = await this.fingerprint(manifest);
    const last = fingerprint && this.lastRegistration.read(fingerprint);
    // It may have been unloaded meanwhile.
    if (!last || this.#deps.config.plugin(manifest.name).enabled === false) return false;
    this.#fingerprint = fingerprint;
    await this.#plugin.supervisor.loadIdle({ manifest, permissions, hello: last.hello }, last.registration);
    return true;
  }

  /** Tells of a call or a command. Gives whether that has to wait for the plugin to start. */
  use(): boolean {
    this.#wasUsed = true;
    this.#startsForChanges = 0;
    if (!this.#plugin.supervisor.idle) return false;
    void this.#wake();
    return true;
  }

  /** Call it after a change of the plugin's state, process or config. */
  follow(): void {
    const { state, latest } = this.#plugin.supervisor;
    clearTimeout(this.#timer);
    this.#epoch++;
    this.#quietLooks = 0;
    if (state.name === "active" || state.name === "stopping") {
      this.#fingerprint = latest?.plan.fingerprint;
      this.#save();
    }
    if (state.name === "active") this.#watchUse();
    else if (state.name === "idle") void this.#watchCode();
  }

  async #wake(): Promise<void> {
    if (this.#isWaking) return;
    const { name, supervisor, gate } = this.#plugin;
    this.#isWaking = true;
    do {
      await sleep(Math.max(0, this.#retryAtMs - performance.now()));
      try {
        if (supervisor.idle) await this.#deps.wake(name);
      } catch {
        // The plugin's state has the cause, and the calls that waited have failed with it.
        this.#retryAtMs = performance.now() + RETRY_MS;
      }
    } while (supervisor.idle && gate.waitingCalls > 0);
    this.#isWaking = false;
  }

  #watchUse(): void {
    const timeoutMs = this.#timeoutMs;
    if (!timeoutMs) return;
    const { supervisor } = this.#plugin;
    this.#timer = setTimeout(() => {
      this.#quietLooks = this.#isQuiet() ? this.#quietLooks + 1 : 0;
      this.#wasUsed = false;
      this.#watchUse();
      // A call that ended just after a look counts for that look alone, hence the one more.
      if (this.#quietLooks > LOOKS_PER_TIMEOUT && !supervisor.isChanging)
        void supervisor.stopForIdleness(() => this.#isQuiet());
    }, timeoutMs / LOOKS_PER_TIMEOUT).unref();
  }

  #isQuiet(): boolean {
    const { name, supervisor, gate } = this.#plugin;
    const isBusy = supervisor.processes.some(({ lane }) => lane.running.size > 0) || gate.waitingCalls > 0;
    // After a reload that failed, the files may no longer hold the version that works.
    const mustStay = supervisor.sessions.some(({ launch }) => launch.suspension || launch.mayBeOutdated);
    const isSettled = supervisor.processes.every(
      ({ state }) => state.name === "active" || state.name === "failed",
    );
    return !this.#wasUsed && !isBusy && isSettled && !mustStay && !this.#deps.isNeeded(name);
  }

  async #watchCode(): Promise<void> {
    const [epoch, startedAt] = [this.#epoch, performance.now()];
    const { idle } = this.#plugin.supervisor;
    const fingerprint = idle && (await this.fingerprint(idle.manifest));
    if (epoch !== this.#epoch) return;
    // With no fingerprint it no longer starts on demand, and so has to run.
    const hasChanged = !fingerprint || fingerprint !== this.#fingerprint;
    this.#fingerprint = fingerprint;
    if (!hasChanged) this.#startsForChanges = 0;
    if (hasChanged && this.#startsForChanges++ < MAX_STARTS_FOR_CHANGES) void this.#wake();
    const restMs = Math.max(
      this.#deps.config.limits.healthIntervalMs,
      (performance.now() - startedAt) / MAX_LOOKING_SHARE,
    );
    this.#timer = setTimeout(() => void this.#watchCode(), restMs).unref();
  }

  #save(): void {
    const { supervisor, log } = this.#plugin;
    const { hello, registration, plan } = supervisor.latest ?? {};
    try {
      if (hello && registration && plan?.fingerprint)
        this.lastRegistration.write(plan.fingerprint, { hello, registration });
    } catch (error) {
      log.note(`Its tools could not be kept for the daemon's next start: ${messageOf(error)}`);
    }
  }
}
