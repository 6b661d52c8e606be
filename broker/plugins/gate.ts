import { Code, TenonError } from "#sdk/errors";
import type { Limits } from "../config/limits.js";
import type { OpenCall } from "../tools/open-call.js";

/** Work that needs one of a plugin's slots. */
export interface Job<Target> {
  readonly call: OpenCall;
  readonly bytes: number;
  /** Its sender is slowed by flow control, so the limits on waiting do not count it. */
  readonly patient: boolean;
  /** Has the slot until it calls `release`, which may be after its caller has left. */
  run(target: Target, release: () => void, waited: boolean): void;
}

/** Lets calls through to a plugin's process, so many at a time, and holds them while there is none. */
export class Gate<Target> {
  readonly #name: string;
  readonly #limits: Limits;
  readonly #waiting = new Set<Job<Target>>();
  readonly #running = new Set<OpenCall>();
  #target: Target | undefined;
  #slots = 0;
  /** What happens to new calls. An error refuses them. */
  #policy: "admit" | "hold" | TenonError = "hold";
  #queued = { calls: 0, bytes: 0 };
  #onIdle: (() => void) | undefined;
  /** A job may release its slot at once, and thousands of those must not nest. */
  #admitting = false;

  constructor(name: string, limits: Limits) {
    this.#name = name;
    this.#limits = limits;
  }

  get waitingCalls(): number {
    return this.#waiting.size;
  }

  enter(job: Job<Target>): void {
    const free = this.#running.size < this.#slots ? this.#target : undefined;
    const policy = this.#policy;
    if (free && policy === "admit" && this.#waiting.size === 0) this.#run(job, free, false);
    else if (this.#target && this.#hasRunningAncestor(job.call)) this.#enterNested(job, free);
    else if (policy instanceof TenonError) job.call.fail(policy);
    else this.#enqueue(job);
  }

  callsIfFull(): ReadonlySet<OpenCall> | undefined {
    return this.#running.size >= Math.max(this.#slots, 1) ? this.#running : undefined;
  }

  /** Sends waiting and new calls to `target`. */
  open(target: Target): void {
    this.#target = target;
    this.#policy = "admit";
    this.#admitWaiting();
  }

  resize(slots: number | undefined): void {
    this.#slots = Math.min(slots || Infinity, this.#limits.maxOpenCalls);
    this.#admitWaiting();
  }

  /** New calls wait. */
  hold(): void {
    this.#policy = "hold";
  }

  /** Waiting and new calls fail. */
  refuse(error: TenonError): void {
    this.#policy = error;
    for (const job of this.#waiting) job.call.fail(error);
  }

  /** The process is gone, so not even a call made for an open one can reach it. */
  forgetTarget(): void {
    this.#target = undefined;
  }

  /** Settles when no call is running. Only one may wait for this at a time. */
  idle(): Promise<void> {
    return new Promise((resolve) => {
      this.#onIdle = resolve;
      if (this.#running.size === 0) resolve();
    });
  }

  #run(job: Job<Target>, target: Target, waited: boolean): void {
    const { call } = job;
    this.#running.add(call);
    const release = (): void => {
      this.#running.delete(call);
      this.#admitWaiting();
      if (this.#running.size === 0) this.#onIdle?.();
    };
    job.run(target, release, waited);
  }

  /**
   * Its ancestor cannot end before it does, so it passes any queue or hold, and must never wait. Other
   * plugins' nested calls are held like any other, or a steady flow of them would keep a drain from ending.
   */
  #enterNested(job: Job<Target>, free: Target | undefined): void {
    const cause = `all ${this.#slots} of its slots are taken, one by the call that this one is for`;
    if (free) this.#run(job, free, false);
    else this.#exhausted(job, `${cause} (limits.max_open_calls, or its max_concurrency)`, "WOULD_DEADLOCK");
  }

  #limitReached({ bytes }: Job<Target>): string | undefined {
    const { maxWaitingCalls, maxWaitingBytes } = this.#limits;
    if (this.#queued.calls >= maxWaitingCalls) {
      return `${maxWaitingCalls} calls are waiting (limits.max_waiting_calls)`;
    }
    if (this.#queued.bytes + bytes > maxWaitingBytes) {
      return `${maxWaitingBytes} bytes of input may wait (limits.max_waiting_bytes)`;
    }
    return undefined;
  }

  #enqueue(job: Job<Target>): void {
    if (!job.patient) {
      const limit = this.#limitReached(job);
      if (limit) {
        this.#exhausted(job, limit);
        return;
      }
      this.#queued.calls += 1;
      this.#queued.bytes += job.bytes;
    }
    this.#waiting.add(job);
    job.call.onAbandoned = () => this.#dequeue(job);
  }

  #dequeue(job: Job<Target>): void {
    job.call.onAbandoned = undefined;
    this.#waiting.delete(job);
    if (job.patient) return;
    this.#queued.calls -= 1;
    this.#queued.bytes -= job.bytes;
  }

  #admitWaiting(): void {
    if (this.#admitting || this.#waiting.size === 0) return;
    this.#admitting = true;
    for (const job of this.#waiting) {
      const target = this.#target;
      if (target === undefined || this.#policy !== "admit" || this.#running.size >= this.#slots) break;
      this.#dequeue(job);
      this.#run(job, target, true);
    }
    this.#admitting = false;
  }

  #hasRunningAncestor(call: OpenCall): boolean {
    for (let ancestor = call.parent; ancestor; ancestor = ancestor.parent) {
      if (this.#running.has(ancestor)) return true;
    }
    return false;
  }

  #exhausted(job: Job<Target>, cause: string, reason = "PLUGIN_BUSY"): void {
    job.call.fail(
      new TenonError(Code.ResourceExhausted, `Plugin ${this.#name} is busy: ${cause}`, { reason }),
    );
  }
}
