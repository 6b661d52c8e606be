import { OpenTable } from "#sdk/wire/open-table";
import type { Limits } from "../../base/config/limits.js";
import type { OpenCall } from "../../tools/open-call.js";
import type { Tool } from "../../tools/tool.js";

/** The way from a plugin's gate to one replica: its slots, and the calls that hold them. */
export class Lane<Target> {
  readonly running = new OpenTable<OpenCall, true>();
  /** While this is unset no call gets through, not even one made for a call that is running. */
  target: Target | undefined;
  isOpen = false;
  /** Once a newer version is registered, this replica is sent only the tools that it has itself. */
  onlyTools: ReadonlySet<Tool> | undefined;
  /** The gate's count of jobs when it last gave this lane one. */
  lastTurn = 0;
  #askedSlots = 0;
  readonly #limits: Pick<Limits, "maxOpenCalls">;
  readonly #onRoom: () => void;
  #onIdle: (() => void) | undefined;

  constructor(limits: Pick<Limits, "maxOpenCalls">, onRoom: () => void) {
    this.#limits = limits;
    this.#onRoom = onRoom;
  }

  get slots(): number {
    return Math.min(this.#askedSlots, this.#limits.maxOpenCalls);
  }

  get hasRoom(): boolean {
    return this.target !== undefined && this.running.size < this.slots;
  }

  /** A command or a hook has no tool. */
  serves(tool: Tool | undefined): boolean {
    return !this.onlyTools || (tool !== undefined && this.onlyTools.has(tool));
  }

  /** Of two that are equally busy, the one that has gone longer without a job counts as less so. */
  isLessBusyThan(other: Lane<Target>): boolean {
    return (this.running.size - other.running.size || this.lastTurn - other.lastTurn) < 0;
  }

  /** Sends waiting and new calls to `target`. */
  open(target: Target): void {
    this.target = target;
    this.isOpen = true;
    this.#onRoom();
  }

  /** New calls take another lane, or wait. */
  hold(): void {
    this.isOpen = false;
  }

  resize(slots: number | undefined): void {
    this.#askedSlots = slots || Infinity;
    this.#onRoom();
  }

  /** Gives the function that frees the slot. */
  take(call: OpenCall): () => void {
    this.running.set(call, true);
    return () => {
      this.running.delete(call);
      this.#onRoom();
      if (this.running.size === 0) this.#onIdle?.();
    };
  }

  /** Settles when no call is running. Only one may wait for this at a time. */
  idle(): Promise<void> {
    return new Promise((resolve) => {
      this.#onIdle = resolve;
      if (this.running.size === 0) resolve();
    });
  }
}
