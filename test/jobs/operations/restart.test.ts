/** @module-tag endurance */
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { startBroker } from "../../support/broker.js";
import { JOBS, operationsOf, withJobs } from "./support.js";

test("after SIGKILL, what may run again does, as its owner now is, and nothing finished is repeated", async () => {
  const copy = (name) => [`plugins/${name}_plugin.js`, JOBS.replace('name: "jobs"', `name: "${name}"`)];
  const options = withJobs(
    { max_running_operations: 3 },
    Object.fromEntries(["removed", "demoted"].map(copy)),
  );
  const broker = await startBroker({ ...options, ownProcess: true });
  const { queue, wait, get, run, begin } = operationsOf(broker);
  const finished = await run("jobs.note", { label: "finished" });
  const plain = await begin("jobs.hold", { label: "plain" });
  const retried = await begin("jobs.hold", { label: "retried" }, { retries: 1 });
  const idempotent = await begin("jobs.hold_idempotent", { label: "idempotent" });
  const queued = await queue("jobs.note", { label: "finished" });
  const delayed = await queue("jobs.echo", {}, { delayMs: 3_600_000 });
  const request = { tool: "jobs.echo", options: { retries: 5 } };
  const ofRemoved = await broker.call("removed.queue", request);
  const ofDemoted = await broker.call("demoted.queue", request);

  await broker.stop("SIGKILL");
  rmSync(join(broker.home.pluginsDir, "removed_plugin.js"));
  broker.write({ "config.yaml": stringify({ plugins: { demoted: { permissions: ["operations"] } } }) });
  await broker.start();

  expect(await wait(plain)).toMatchObject({
    state: "failed",
    failure: { reason: "INTERRUPTED", mayHaveRun: true },
  });
  for (const id of [retried, idempotent]) {
    expect(await wait(id)).toMatchObject({ state: "succeeded", attempts: 2, outputJson: '{"runs":2}' });
  }
  expect(await wait(queued)).toMatchObject({ attempts: 1, outputJson: '{"runs":2}' });
  expect(await get(finished.id)).toEqual(finished);
  expect((await get(delayed)).state).toBe("queued");
  expect(await wait(ofRemoved.id)).toMatchObject({ attempts: 1, failure: { reason: "OWNER_GONE" } });
  expect(await wait(ofDemoted.id)).toMatchObject({ attempts: 1, failure: { reason: "PERMISSION_MISSING" } });
});

test("a shutdown records what drains, and cancels nothing", async () => {
  const broker = await startBroker(withJobs({ max_running_operations: 2, drain_timeout: "2s" }));
  const { queue, wait, begin } = operationsOf(broker);
  const endless = await begin("jobs.hold_idempotent", { label: "endless" });
  const brief = await begin("jobs.sleep");
  const queued = await queue("jobs.echo");
  expect(await broker.stop()).toBe(0);
  await broker.start();
  expect(await wait(brief)).toMatchObject({ state: "succeeded", outputJson: '{"runs":1}' });
  expect(await wait(endless)).toMatchObject({ state: "succeeded", attempts: 2 });
  expect(await wait(queued)).toMatchObject({ state: "succeeded", attempts: 1 });
});
