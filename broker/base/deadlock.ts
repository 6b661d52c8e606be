import { brokerError } from "./errors.js";

/** A plugin's slots. A wait for one ends as soon as any task that holds one does. */
export interface SlotPool {
  readonly pluginName: string;
  /** Gives nothing while a slot is free. */
  holdersIfFull(): Iterable<Task> | undefined;
}

export type Waitable = Task | SlotPool;

/** A node of the wait-for graph: work that cannot end before all that it waits for has. */
export class Task {
  #awaited: Set<Waitable> | undefined;

  awaited(): Iterable<Waitable> {
    return this.#awaited ?? [];
  }

  /** Throws WOULD_DEADLOCK, and records nothing, if the wait could never end. `label` names what is awaited. */
  beginWait(target: Waitable, label: string): void {
    this.#awaited ??= new Set();
    this.#awaited.add(target);
    const cycle = findDeadlock(target);
    if (!cycle) return;
    this.endWait(target);
    const pool = cycle.find((node): node is SlotPool => !(node instanceof Task));
    const cause = pool
      ? `every slot of plugin ${pool.pluginName} is taken by a call that waits for it (limits.max_open_calls, or the plugin's max_concurrency)`
      : "it cannot end before the operation that waits for it does";
    throw brokerError("WOULD_DEADLOCK", `The wait for ${label} would never end: ${cause}`);
  }

  endWait(target: Waitable): void {
    this.#awaited?.delete(target);
  }
}

/**
 * Gives what blocks `start` for ever, or nothing if it can end. A pass takes a node that it meets twice for
 * blocked, which may prove wrong later in the pass, so passes repeat until one learns nothing new.
 */
function findDeadlock(start: Waitable): Waitable[] | undefined {
  const unblocked = new Set<Waitable>();
  const seen = new Set<Waitable>();
  const canEnd = (node: Waitable): boolean => {
    if (unblocked.has(node)) return true;
    if (seen.has(node)) return false;
    seen.add(node);
    const ends = node instanceof Task ? [...node.awaited()].every(canEnd) : anyCanEnd(node.holdersIfFull());
    if (ends) unblocked.add(node);
    return ends;
  };
  const anyCanEnd = (holders: Iterable<Task> | undefined): boolean => !holders || [...holders].some(canEnd);
  for (let known = -1; known < unblocked.size; ) {
    known = unblocked.size;
    seen.clear();
    if (canEnd(start)) return undefined;
  }
  return [...seen].filter((node) => !unblocked.has(node));
}
