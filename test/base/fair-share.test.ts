import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { FairShare } from "../../broker/base/fair-share.js";

test("owners take turns, however much one of them asked for first", async () => {
  const share = new FairShare({ capacity: 1 });
  const order = [];
  const run = (owner) => share.run(owner, async () => void order.push(owner));
  await Promise.all([..."aaaabbc"].map(run));
  expect(order.join("")).toBe("aabcaba");
  expect(share.held).toBe(0);
});

test("what is freed goes to the owner that holds least, and one owner leaves room for others", async () => {
  const share = new FairShare({ capacity: 3, maxPerOwner: 2 });
  const granted = [];
  for (const owner of "aaabb") share.acquire(owner, 1).then(() => granted.push(owner));
  share.acquire("c", 1).then(() => granted.push("c"));
  await setImmediate();
  expect(granted.join("")).toBe("aab");
  share.release("a", 1);
  await setImmediate();
  expect(granted.join("")).toBe("aabc");
});

test("an amount over the capacity is granted alone, and a wait that is aborted holds nothing", async () => {
  const share = new FairShare({ capacity: 10 });
  await share.acquire("a", 4);
  const leaving = new AbortController();
  const [left, large] = [share.acquire("b", 8, leaving.signal), share.acquire("c", 50)];
  expect(share.hasRoom("a", 1)).toBe(false);
  leaving.abort(new Error("left"));
  await expect(left).rejects.toThrow("left");
  share.release("a", 4);
  await large;
  expect(share.held).toBe(50);
});
