import { expect, test } from "vitest";
import { Slots } from "../../../broker/jobs/operations/slots.js";

const job = (id) => ({ id: `${id}`, owner: "a", priority: 0, queuedAt: id });

test("any number of jobs may give up their slots at once, and they regain them within the limit", async () => {
  const started = [];
  const run = ({ queuedAt }, slot) => {
    started.push(slot);
    if (queuedAt > 0) slot.release();
  };
  const slots = new Slots(1, run, () => {});
  for (let id = 0; id <= 20_000; id++) slots.add(job(id), 0);
  started[0].release();
  const released = started.slice(1);
  expect(released).toHaveLength(20_000);

  const regained = [];
  const [one, two] = released.slice(0, 2).map((slot) => slot.regain().then(() => regained.push(slot)));
  await one;
  expect(regained).toHaveLength(1);
  regained[0].release();
  await two;
  expect(slots.isFull).toBe(true);
});
