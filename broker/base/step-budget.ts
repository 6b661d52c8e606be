/**
 * Code whose cost a caller chooses calls `spend` before each piece of its work. On the event loop, that ends the
 * work once its budget is gone, so that it can be done again in a worker thread. In a thread, it guards the heap.
 *
 * A step is some 25 ns of work: one simple operation, or a pass over eight characters.
 */

export const CHARACTERS_PER_STEP = 8;
/** The most that one task may spend on the event loop, which is about 5 ms. */
export const MAX_INLINE_STEPS = 200_000;
export const OVER_BUDGET = Symbol("over budget");

const STEPS_BETWEEN_CHECKS = 4096;
/** Steps are estimates, so the clock has the last word on work that is far slower than they say. */
const MAX_INLINE_CPU_MS = 100;
const OUT_OF_STEPS = new Error("The work costs too much for the event loop");

/** Throws if the work must end. `bytes` are about to be allocated. */
type Guard = (bytes: number) => void;

let guard: Guard | undefined;
let spent = 0;
let maxSteps = Infinity;
let nextCheck = Infinity;
let cpuDeadlineMs: number | undefined;
/** What the guard threw. It is thrown again at each step, since the work may catch errors. */
let stop: unknown;

/** `bytes` tells of an allocation that is about to be made, where that may be large. */
export function spend(steps: number, bytes = 0): void {
  spent += steps;
  if (spent <= nextCheck) return;
  if (stop) throw stop;
  try {
    guard?.(bytes);
  } catch (error) {
    stop = error;
    nextCheck = -1;
    throw error;
  }
  nextCheck = Math.min(spent + STEPS_BETWEEN_CHECKS, maxSteps);
}

/** A whole number, since V8 would allocate for each fraction that is added to the count. */
export function stepsForText(text: string): number {
  return Math.ceil(text.length / CHARACTERS_PER_STEP);
}

export function isInline(): boolean {
  return maxSteps !== Infinity;
}

/** Comes before work whose cost cannot be told beforehand. It returns only where there is no budget to keep. */
export function requireThread(): void {
  if (isInline()) spend(maxSteps + 1);
}

/** What the latest work under a budget took of it. */
export function stepsSpent(): number {
  return spent;
}

/** Runs the work if the steps suffice. The work must have no effects, since it may be cut short anywhere. */
export function withinBudget<Args, Result>(
  steps: number,
  work: (args: Args) => Result,
  args: Args,
): Result | typeof OVER_BUDGET {
  maxSteps = steps;
  cpuDeadlineMs = undefined;
  try {
    return guarded(checkBudget, work, args);
  } catch (error) {
    // A thread has a larger stack.
    if (error === OUT_OF_STEPS || error instanceof RangeError) return OVER_BUDGET;
    throw error;
  } finally {
    spent = Math.min(spent, steps);
    maxSteps = Infinity;
  }
}

/** Runs the work, and asks the guard now and then as it spends. What the guard throws is the outcome. */
export function guarded<Args, Result>(check: Guard, work: (args: Args) => Result, args: Args): Result {
  guard = check;
  spent = 0;
  nextCheck = Math.min(STEPS_BETWEEN_CHECKS, maxSteps);
  try {
    const result = work(args);
    if (stop) throw stop;
    return result;
  } catch (error) {
    throw stop ?? error;
  } finally {
    guard = undefined;
    stop = undefined;
    nextCheck = Infinity;
  }
}

/** For setting up that is done once, and whose cost no caller chooses. */
export function freeOfCharge<Result>(setUp: () => Result): Result {
  const before = { spent, nextCheck };
  nextCheck = Infinity;
  try {
    return setUp();
  } finally {
    ({ spent, nextCheck } = before);
    cpuDeadlineMs = undefined;
  }
}

/** Makes a value on first use. If that ran out of steps, it is not begun again on a budget that is no larger. */
export function lazily<Value>(make: () => Value): () => Value {
  let made: { value: Value } | undefined;
  let leastSteps = 0;
  return () => {
    if (made) return made.value;
    if (spent + leastSteps > maxSteps) requireThread();
    const before = spent;
    try {
      const value = make();
      if (stop) throw stop;
      made = { value };
      return value;
    } finally {
      leastSteps = spent - before;
    }
  };
}

export function processCpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

function checkBudget(): void {
  if (spent > maxSteps) throw OUT_OF_STEPS;
  const now = processCpuMs();
  cpuDeadlineMs ??= now + MAX_INLINE_CPU_MS;
  if (now > cpuDeadlineMs) throw OUT_OF_STEPS;
}
