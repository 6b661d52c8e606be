// What the daemon asks of V8. It ignores a flag that it no longer has, and so only these tests would tell.
import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { ROOT } from "../support/broker.js";

const node = (...args) => execFileSync(process.execPath, args, { cwd: ROOT, encoding: "utf8" });

test("V8 has the flags that the daemon sets", () => {
  const flags = node("--v8-options");
  for (const flag of ["allocation-site-pretenuring", "max-old-space-size", "expose-gc"])
    expect(flags).toMatch(new RegExp(`^ +--${flag} `, "m"));
});

test("the collection of an idle daemon gives back the room that a burst took", () => {
  const script = `
    import { getHeapStatistics } from "node:v8";
    import { collectGarbage } from "./dist/broker/daemon/wiring/idle-memory.js";
    let burst = Array.from({ length: 1e6 }, (_, n) => ({ n }));
    const before = getHeapStatistics().total_heap_size;
    burst = undefined;
    const alive = setInterval(() => {}, 1000);
    await collectGarbage();
    clearInterval(alive);
    console.log(getHeapStatistics().total_heap_size / before);`;
  expect(Number(node("--input-type=module", "--eval", script))).toBeLessThan(0.5);
});
