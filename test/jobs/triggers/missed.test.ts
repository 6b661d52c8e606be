import { expect, test } from "vitest";
import { WorkflowService } from "#gen/workflows";
import { startBroker } from "../../support/broker.js";
import { openTestStore } from "../../support/memory.js";
import { LAB } from "../workflows/support.js";
import { add, endedRuns, triggersOf } from "./support.js";

test("the times that were missed while the daemon was down fire once", async () => {
  const broker = await startBroker({ files: LAB });
  await add(broker, "yearly", [{ schedule: "@yearly", input: { time: "{{ event.time }}" } }]);
  await broker.stop();
  const store = await openTestStore(broker.database);
  await store.write(async (db) => {
    const { bindings } = await db("workflows").first();
    await db("workflows").update({
      bindings: bindings.replace(/"atMs":\d+/, `"atMs":${Date.parse("2020-06-01")}`),
    });
  });
  await store.close();

  await broker.start();
  expect(await endedRuns(broker, "yearly", 1)).toMatchObject([
    { input: { time: "2021-01-01T00:00:00.000Z" } },
  ]);
  const [{ nextAt }] = await triggersOf(broker, "yearly");
  expect(Number(nextAt.seconds) * 1000).toBeGreaterThan(Date.now());
  expect((await broker.stub(WorkflowService).listWorkflowRuns({})).runs).toHaveLength(1);

  await broker.admin.unloadPlugin({ name: "lab" });
  expect((await broker.cli(["doctor"])).stdout).toMatch(
    /warning.*workflow\.yearly cannot run, since these tools are missing: lab\.echo/,
  );
});
