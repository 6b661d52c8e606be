import { Code, TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import type { OpenCall } from "../../tools/open-call.js";
import type { Tool } from "../../tools/tool.js";
import { Lane } from "./lane.js";

/** Work that needs one of a plugin's slots. */
interface Job<Target> {
  readonly call: OpenCall;
  readonly tool?: Tool;
  readonly bytes: number;
  /** Its sender is slowed by flow control, so the limits on waiting do not count it. */
  readonly patient: boolean;
  /** Has the slot until it calls `release`, which may be after its caller has left. */
  run(target: Target, release: () => void, waited: boolean): void;
}

/** Lets each call through to the least busy of a plugin's processes, and holds it while none has room. */
export class Gate<Target> {
  readonly #name: string;
  readonly #limits: Limits;
  readonly #waiting = new Set<Job<Target>>();
  #lanes: readonly Lane<Target>[] = [];
  #refusal: TenonError | undefined;
  #queued = { calls: 0, bytes: 0 };
  #turns = 0;
  /** A job may release its slot at once, and thousands of those must not nest. */
  #admitting = false;

  constructor(name: string, limits: Limits) {
    this.#name = name;
    this.#limits = limits;
  }

  get waitingCalls(): number {
    return this.#waiting.size;
  }

  /** It is held until it is opened. */
  addLane(): Lane<Target> {
    const lane = new Lane<Target>(this.#limits.maxOpenCalls, () => this.#admitWaiting());
    this.#lanes = [...this.#lanes, lane];
    return lane;
  }

  removeLane(lane: Lane<Target>): void {
    this.#lanes = this.#lanes.filter((other) => other !== lane);
  }

  enter(job: Job<Target>): void {
    const free = this.#refusal ? undefined : this.#leastBusy(job);
    // Except while they are being admitted, the jobs that wait are ones that no free lane serves.
    if (free && (!this.#admitting || this.#waiting.size === 0)) {
      this.#run(job, free, false);
      return;
    }
    const ancestors = this.#lanesOfAncestors(job.call);
    if (ancestors.length > 0) this.#enterNested(job, free ?? ancestors.find((lane) => lane.hasRoom));
    else if (this.#refusal) job.call.fail(this.#refusal);
    else this.#enqueue(job);
  }

  callsIfFull(): ReadonlySet<OpenCall> | undefined {
    const lanes = this.#lanes;
    const full = lanes.length > 0 && lanes.every(({ running, slots }) => running.size >= Math.max(slots, 1));
    return full ? new Set(lanes.flatMap(({ running }) => running.keys())) : undefined;
  }

  /** New calls run or wait. */
  accept(): void {
    this.#refusal = undefined;
  }

  /** Waiting and new calls fail. */
  refuse(error: TenonError): void {
    this.#refusal = error;
    for (const job of this.#waiting) job.call.fail(error);
  }

  #leastBusy({ tool }: Job<Target>): Lane<Target> | undefined {
    let best: Lane<Target> | undefined;
    for (const lane of this.#lanes) {
      if (lane.isOpen && lane.hasRoom && lane.serves(tool) && (!best || lane.isLessBusyThan(best)))
        best = lane;
    }
    return best;
  }

  #run(job: Job<Target>, lane: Lane<Target>, waited: boolean): void {
    lane.lastTurn = ++this.#turns;
    job.run(lane.target as Target, lane.take(job.call), waited);
  }

  /**
   * Its ancestor cannot end before it does, so it passes any queue or hold, and must never wait. Other
   * plugins' nested calls are held like any other, or a steady flow of them would keep a drain from ending.
   */
  #enterNested(job: Job<Target>, free: Lane<Target> | undefined): void {
    const slots = this.#lanes.reduce((sum, lane) => sum + lane.slots, 0);
    const cause = `all ${slots} of its slots are taken, one by the call that this one is for`;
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
      const lane = this.#leastBusy(job);
      if (lane) {
        this.#dequeue(job);
        this.#run(job, lane, true);
      } else if (!this.#lanes.some(({ isOpen, hasRoom }) => isOpen && hasRoom)) break;
    }
    this.#admitting = false;
  }

  #lanesOfAncestors(call: OpenCall): Lane<Target>[] {
    const lanes: Lane<Target>[] = [];
    for (let ancestor = call.parent; ancestor; ancestor = ancestor.parent) {
      for (const lane of this.#lanes) if (lane.target && lane.running.has(ancestor)) lanes.push(lane);
    }
    return lanes;
  }

  #exhausted(job: Job<Target>, cause: string, reason = "PLUGIN_BUSY"): void {
    job.call.fail(
      new TenonError(Code.ResourceExhausted, `Plugin ${this.#name} is busy: ${cause}`, { reason }),
    );
  }
}
