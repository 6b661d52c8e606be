import fc from "fast-check";
import { expect, test } from "vitest";
import { Task } from "../../broker/base/deadlock.js";

const TASKS = 6;
const index = fc.nat(TASKS - 1);

/** The plain way to tell: keep ending whatever waits for nothing that is still open. */
function allCanEnd(tasks) {
  const open = new Set(tasks);
  const isFree = (node) =>
    node instanceof Task ? !open.has(node) : node.holdersIfFull().some((holder) => !open.has(holder));
  for (let before = -1; before !== open.size; ) {
    before = open.size;
    for (const task of open) if ([...task.awaited()].every(isFree)) open.delete(task);
  }
  return open.size === 0;
}

test("a wait is refused exactly when it would leave some task unable to end", () => {
  const holders = fc.array(fc.array(index, { minLength: 1, maxLength: 3 }), { minLength: 3, maxLength: 3 });
  const waits = fc.array(fc.tuple(index, fc.nat(TASKS + 2)), { maxLength: 20, size: "max" });
  const property = fc.property(holders, waits, (holders, waits) => {
    const tasks = Array.from({ length: TASKS }, () => new Task());
    const pools = holders.map((held) => ({
      pluginName: "p",
      holdersIfFull: () => held.map((at) => tasks[at]),
    }));
    for (const [from, to] of waits) {
      const [waiter, target] = [tasks[from], [...tasks, ...pools][to]];
      const awaited = [...waiter.awaited(), target];
      waiter.awaited = () => awaited;
      const isSafe = allCanEnd(tasks);
      delete waiter.awaited;
      if (isSafe) waiter.beginWait(target, "x");
      else expect(() => waiter.beginWait(target, "x")).toThrow("would never end");
      expect(allCanEnd(tasks)).toBe(true);
    }
  });
  fc.assert(property, { seed: 12, numRuns: 500 });
});
