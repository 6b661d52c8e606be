import { create } from "@bufbuild/protobuf";
import { type PluginHealth, PluginHealthSchema } from "#gen/plugin";
import { Code, TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { within } from "../../base/waiting.js";
import type { OpenCall } from "../../tools/open-call.js";
import type { Link } from "./link.js";

const MAX_SILENT_CHECKS = 3;
/** The longest that a timer can wait. */
const FOREVER_MS = 2 ** 31 - 1;

/** Work that may be what keeps a plugin from answering. */
type Excuse = Pick<OpenCall, "isOpen">;

/** Asks after a running plugin's health, and tells a dead one from one that is only busy. */
export class Watchdog {
  /** The last answer. */
  health: PluginHealth | undefined;
  readonly #link: Link;
  readonly #limits: Limits;
  #onDead: (fault: string) => void;
  readonly #interval: NodeJS.Timeout;
  #silentChecks = 0;
  /** The calls that were open before the first of the silent checks, and may be what keeps it from answering. */
  #excuses: Excuse[] = [];
  readonly #lateHooks = new Set<Excuse>();
  readonly #overdueCancels = new Set<NodeJS.Timeout>();

  constructor(link: Link, limits: Limits, onDead: (fault: string) => void) {
    this.#link = link;
    this.#limits = limits;
    this.#onDead = onDead;
    this.#interval = setInterval(() => void this.#checkOnSchedule(), limits.healthIntervalMs);
  }

  /** Whether it answered in time. A later answer still shows that it lives. */
  async check(timeoutMs: number): Promise<boolean> {
    const answer = this.#askHealth().then((health) => {
      this.health = health;
      this.#silentChecks = 0;
      return true;
    });
    if (await within(timeoutMs, answer)) return true;
    this.health = create(PluginHealthSchema, { message: `no answer within ${timeoutMs} ms` });
    return false;
  }

  /** Call this on sending a Cancel, and what it gives when the cancelled request is answered. */
  expectAnswer(): () => void {
    const timer = setTimeout(() => {
      this.#overdueCancels.add(timer);
      this.callEnded();
    }, this.#limits.cancelTimeoutMs);
    return () => {
      clearTimeout(timer);
      this.#overdueCancels.delete(timer);
    };
  }

  /** `expectAnswer` for a hook, which first gets all the time that a call would have had. */
  expectLateHook(): () => void {
    const hook = { isOpen: true };
    let answered: (() => void) | undefined;
    const timer = setTimeout(() => {
      hook.isOpen = false;
      answered = this.expectAnswer();
    }, this.#limits.callTimeoutMs);
    this.#lateHooks.add(hook);
    return () => {
      clearTimeout(timer);
      hook.isOpen = false;
      this.#lateHooks.delete(hook);
      answered?.();
    };
  }

  get awaitsLateHook(): boolean {
    return this.#lateHooks.size > 0;
  }

  /** A handler that ignores its Cancel costs the process, but only at a moment when no caller would notice. */
  callEnded(): void {
    if (this.#overdueCancels.size === 0 || this.#link.openCalls().length > 0) return;
    this.#onDead(`left a Cancel unanswered for ${this.#limits.cancelTimeoutMs} ms (limits.cancel_timeout)`);
  }

  stop(): void {
    clearInterval(this.#interval);
    // A check or a Cancel that is still out must not cut Deactivate short.
    this.#onDead = () => {};
  }

  async #askHealth(): Promise<PluginHealth> {
    try {
      return await this.#link.ask({ case: "healthCheck", value: {} }, "health", FOREVER_MS);
    } catch (thrown) {
      const { code, message } = TenonError.from(thrown);
      // A plugin need not know of health checks: that it answers at all is then its health.
      const healthy = code === Code.Unimplemented;
      return create(PluginHealthSchema, { healthy, message: healthy ? "" : message });
    }
  }

  async #checkOnSchedule(): Promise<void> {
    const open = this.#link.openCalls();
    if (await this.check(this.#limits.healthIntervalMs)) return;
    if (this.#silentChecks === 0) this.#excuses = [...open, ...this.#lateHooks];
    this.#silentChecks += 1;
    const busy = this.#excuses.some((call) => call.isOpen);
    if (this.#silentChecks >= MAX_SILENT_CHECKS && !busy) {
      this.#onDead(`left ${MAX_SILENT_CHECKS} health checks unanswered`);
    }
  }
}
