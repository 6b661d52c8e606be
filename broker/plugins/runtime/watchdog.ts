import { create } from "@bufbuild/protobuf";
import { type PluginHealth, PluginHealthSchema } from "#gen/plugin";
import { Code, TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { within } from "../../base/waiting.js";
import type { OpenCall } from "../../tools/open-call.js";
import type { Launch } from "./launch.js";
import type { Link } from "./link.js";
import { startTimer } from "./timers.js";

const MAX_MISSED_CHECKS = 3;
/** The longest that a timer can wait. */
const FOREVER_MS = 2 ** 31 - 1;

/** A call or a hook, which may keep a plugin too busy to answer a health check. */
type Work = Pick<OpenCall, "isOpen">;

/** Checks a running plugin's health, and tells a hung process from one that is only busy. */
export class Watchdog {
  /** The result of the last health check. */
  health: PluginHealth | undefined;
  readonly #launch: Launch;
  readonly #link: Link;
  readonly #limits: Limits;
  #onDead: (fault: string) => void;
  readonly #interval: NodeJS.Timeout;
  #missedChecks = 0;
  /** The work that was open before the first missed check. While any of it is open, the plugin counts as busy. */
  #blockingWork: Work[] = [];
  readonly #lateHooks = new Set<Work>();
  readonly #overdueCancels = new Set<() => void>();

  constructor(launch: Launch, limits: Limits) {
    this.#launch = launch;
    this.#link = launch.link;
    this.#limits = limits;
    this.#onDead = (fault) => {
      // Debug mode may have begun since the plugin fell silent.
      if (!launch.suspension) launch.abandon(fault);
    };
    this.#interval = setInterval(() => void this.#checkOnSchedule(), limits.healthIntervalMs);
  }

  /** Returns whether the plugin answered in time. A late answer still resets the count of missed checks. */
  async check(timeoutMs: number): Promise<boolean> {
    if (this.#launch.suspension) {
      // A plugin in debug mode is not asked, and has all its checks ahead of it afterwards.
      this.health = undefined;
      this.#missedChecks = 0;
      return true;
    }
    const answer = this.#askHealth().then((health) => {
      this.health = health;
      this.#missedChecks = 0;
      return true;
    });
    if (await within(timeoutMs, answer)) return true;
    this.health = create(PluginHealthSchema, { message: `no answer within ${timeoutMs} ms` });
    return false;
  }

  /** Starts the cancel timeout. Call the returned function when the cancelled request is answered. */
  expectAnswer(): () => void {
    const clearTimer = startTimer(this.#limits.cancelTimeoutMs, this.#launch.suspension, () => {
      this.#overdueCancels.add(clearTimer);
      this.callEnded();
    });
    return () => {
      clearTimer();
      this.#overdueCancels.delete(clearTimer);
    };
  }

  /** Like `expectAnswer`, but a hook first gets as much time as a call would have had. */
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

  /** Gives up a process that has ignored a Cancel, but only once no caller is waiting for it. */
  callEnded(): void {
    if (this.#overdueCancels.size === 0 || this.#link.openCalls().length > 0) return;
    this.#onDead(`left a Cancel unanswered for ${this.#limits.cancelTimeoutMs} ms (limits.cancel_timeout)`);
  }

  stop(): void {
    clearInterval(this.#interval);
    // An unanswered check or Cancel must not cut Deactivate short.
    this.#onDead = () => {};
  }

  async #askHealth(): Promise<PluginHealth> {
    try {
      return await this.#link.ask({ case: "healthCheck", value: {} }, "health", FOREVER_MS);
    } catch (thrown) {
      const { code, message } = TenonError.from(thrown);
      // A plugin need not implement health checks. Any answer then shows that it is healthy.
      const healthy = code === Code.Unimplemented;
      return create(PluginHealthSchema, { healthy, message: healthy ? "" : message });
    }
  }

  get #isBusy(): boolean {
    return this.#blockingWork.some((work) => work.isOpen);
  }

  async #checkOnSchedule(): Promise<void> {
    const open = this.#link.openCalls();
    // A plugin answers its checks only after the work that blocked it, so it gets one whole check more.
    const wasBusy = this.#isBusy;
    if (await this.check(this.#limits.healthIntervalMs)) return;
    if (this.#missedChecks === 0) this.#blockingWork = [...open, ...this.#lateHooks];
    this.#missedChecks += 1;
    if (this.#missedChecks >= MAX_MISSED_CHECKS && !wasBusy && !this.#isBusy) {
      this.#onDead(`left ${MAX_MISSED_CHECKS} health checks unanswered`);
    }
  }
}
