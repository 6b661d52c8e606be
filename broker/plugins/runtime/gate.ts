import type { TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import type { SlotPool } from "../../base/deadlock.js";
import { asBrokerError, brokerError } from "../../base/errors.js";
import { OpenCall } from "../../tools/open-call.js";
import type { Tool } from "../../tools/tool.js";
import { Lane } from "./lane.js";

/** Work that needs one of a plugin's slots. */
interface Job<Target> {
  readonly call: OpenCall;
  readonly tool?: Tool;
  readonly bytes: number;
  /** Backpressure slows its sender, so the limits on waiting do not count it. */
  readonly isFlowControlled?: boolean;
  /** The job has the slot until it calls `release`, which may be after its caller has left. */
  run(target: Target, release: () => void, waited: boolean): void;
}

/** Lets each call through to the least busy of a plugin's processes, and holds it while none has room. */
export class Gate<Target> implements SlotPool {
  readonly pluginName: string;
  /** Gives a signal while the plugin is in debug mode. Its calls have no deadlines until that is aborted. */
  suspension: () => AbortSignal | undefined = () => undefined;
  readonly #limits: Limits;
  /** The jobs that wait, by their caller. The caller whose turn is next comes first. */
  readonly #waiting = new Map<string, Set<Job<Target>>>();
  #waitingCalls = 0;
  /**
   * These came back to the plugin from a call that it is running, which cannot end before they do. So they
   * go first, and pass a reload's hold. Other plugins' nested calls do not, or a drain might never end.
   */
  readonly #reentrant = new Set<Job<Target>>();
  #lanes: readonly Lane<Target>[] = [];
  #refusal: TenonError | undefined;
  #queued = { calls: 0, bytes: 0 };
  #turns = 0;
  /** A job may release its slot at once, and thousands of those must not nest. */
  #draining = false;

  constructor(pluginName: string, limits: Limits) {
    this.pluginName = pluginName;
    this.#limits = limits;
  }

  get waitingCalls(): number {
    return this.#waitingCalls;
  }

  /** The lane takes no calls until it is opened. */
  addLane(): Lane<Target> {
    const lane = new Lane<Target>(this.#limits, () => this.#runWaiting());
    this.#lanes = [...this.#lanes, lane];
    return lane;
  }

  removeLane(lane: Lane<Target>): void {
    this.#lanes = this.#lanes.filter((other) => other !== lane);
  }

  enter(job: Job<Target>): void {
    const suspension = this.suspension();
    if (suspension) job.call.suspendTimeout(suspension);
    const free = this.#refusal ? undefined : this.#leastBusy(job);
    // Except while the queue is being drained, the jobs that wait are ones that no free lane serves.
    if (free && (!this.#draining || this.waitingCalls === 0)) {
      this.#run(job, free, false);
      return;
    }
    const isReentrant = this.#lanesOfAncestors(job.call).length > 0;
    const lane = isReentrant ? this.#laneForReentrant(job) : undefined;
    if (lane) this.#run(job, lane, false);
    else if (this.#refusal && !isReentrant) job.call.fail(this.#refusal);
    else this.#enqueue(job, isReentrant);
  }

  holdersIfFull(): OpenCall[] | undefined {
    const lanes = this.#lanes;
    const full = lanes.length > 0 && lanes.every(({ running, slots }) => running.size >= Math.max(slots, 1));
    return full ? lanes.flatMap(({ running }) => running.keys()) : undefined;
  }

  /** New calls run or wait. */
  accept(): void {
    this.#refusal = undefined;
  }

  /** Waiting and new calls fail. */
  refuse(error: TenonError): void {
    this.#refusal = error;
    for (const jobs of [this.#reentrant, ...this.#waiting.values()])
      for (const job of jobs) job.call.fail(error);
  }

  #leastBusy({ tool }: Job<Target>): Lane<Target> | undefined {
    let best: Lane<Target> | undefined;
    for (const lane of this.#lanes) {
      if (lane.isOpen && lane.hasRoom && lane.serves(tool) && (!best || lane.isLessBusyThan(best)))
        best = lane;
    }
    return best;
  }

  #laneForReentrant(job: Job<Target>): Lane<Target> | undefined {
    const free = this.#refusal ? undefined : this.#leastBusy(job);
    return free ?? this.#lanesOfAncestors(job.call).find((lane) => lane.hasRoom);
  }

  #lanesOfAncestors(call: OpenCall): Lane<Target>[] {
    const lanes: Lane<Target>[] = [];
    for (let ancestor = call.parent; ancestor instanceof OpenCall; ancestor = ancestor.parent) {
      for (const lane of this.#lanes) if (lane.target && lane.running.has(ancestor)) lanes.push(lane);
    }
    return lanes;
  }

  #run(job: Job<Target>, lane: Lane<Target>, waited: boolean): void {
    lane.lastTurn = ++this.#turns;
    job.run(lane.target as Target, lane.take(job.call), waited);
  }

  #enqueue(job: Job<Target>, isReentrant: boolean): void {
    const { call } = job;
    try {
      // Nothing waits for a call that has no parent, so it cannot close a circle.
      if (call.parent) call.beginWait(this, call.label);
      if (!job.isFlowControlled) this.#count(job);
    } catch (error) {
      call.fail(asBrokerError(error));
      return;
    }
    const owner = ownerOf(job);
    if (isReentrant) this.#reentrant.add(job);
    else this.#waiting.set(owner, (this.#waiting.get(owner) ?? new Set()).add(job));
    this.#waitingCalls++;
    call.onAbandoned = () => this.#dequeue(job);
  }

  #count(job: Job<Target>): void {
    const { bytes } = job;
    // Others may have filled the queue, and a caller with nothing in it still gets its turn.
    const queued =
      this.#waiting.has(ownerOf(job)) || this.#reentrant.size > 0 ? this.#queued : { calls: 0, bytes: 0 };
    const { maxWaitingCalls, maxWaitingBytes } = this.#limits;
    const busy = (cause: string): TenonError =>
      brokerError("PLUGIN_BUSY", `Plugin ${this.pluginName} is busy: ${cause}`);
    if (queued.calls >= maxWaitingCalls) {
      throw busy(`${maxWaitingCalls} calls are waiting (limits.max_waiting_calls)`);
    }
    if (queued.bytes + bytes > maxWaitingBytes) {
      throw busy(`${maxWaitingBytes} bytes of input may wait (limits.max_waiting_bytes)`);
    }
    this.#queued.calls += 1;
    this.#queued.bytes += bytes;
  }

  #dequeue(job: Job<Target>): void {
    job.call.onAbandoned = undefined;
    job.call.endWait(this);
    this.#waitingCalls--;
    const jobs = this.#waiting.get(ownerOf(job));
    if (!jobs?.delete(job)) this.#reentrant.delete(job);
    else if (jobs.size === 0) this.#waiting.delete(ownerOf(job));
    if (job.isFlowControlled) return;
    this.#queued.calls -= 1;
    this.#queued.bytes -= job.bytes;
  }

  #runWaiting(): void {
    if (this.#draining || this.waitingCalls === 0) return;
    this.#draining = true;
    const run = (job: Job<Target>, lane: Lane<Target>): void => {
      this.#dequeue(job);
      this.#run(job, lane, true);
    };
    for (const job of this.#reentrant) {
      if (!this.#lanes.some(({ hasRoom }) => hasRoom)) break;
      const lane = this.#laneForReentrant(job);
      if (lane) run(job, lane);
    }
    // A caller that is served goes to the end of the map, where this loop meets it again.
    for (const [owner, jobs] of this.#waiting) {
      if (!this.#lanes.some(({ isOpen, hasRoom }) => isOpen && hasRoom)) break;
      for (const job of jobs) {
        const lane = this.#leastBusy(job);
        if (!lane) continue;
        this.#waiting.delete(owner);
        this.#waiting.set(owner, jobs);
        run(job, lane);
        break;
      }
    }
    this.#draining = false;
  }
}

function ownerOf({ call }: Pick<Job<never>, "call">): string {
  return call.caller.principal.id;
}
