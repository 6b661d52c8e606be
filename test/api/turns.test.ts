import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { Turns } from "../../broker/api/turns.js";

test("an owner's flood of requests begins a few at a time and in order, and another's does not wait", async () => {
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const turns = new Turns();
  const begun = [];
  const request = async (owner, name) => {
    const turn = turns.wait(owner);
    if (turn) await turn;
    begun.push(name);
    now += 3;
  };
  // An owner that is alone has a longer slice.
  turns.wait("other");
  const flood = Array.from({ length: 20 }, (_, index) => request("heavy", index));
  await request("light", "light");
  expect(begun).toEqual([0, 1, "light"]);
  await setImmediate();
  expect(begun).toEqual([0, 1, "light", 2, 3]);
  await Promise.all(flood);
  expect(begun.filter((name) => name !== "light")).toEqual([...flood.keys()]);
});
