/** @module-tag endurance */
import { expect, test } from "vitest";
import { OperationService } from "#gen/operations";
import { prepareBroker } from "../../support/broker.js";
import { journal, rawPlugin } from "../../support/raw-plugins.js";
import { begin } from "../workflows/support.js";

/** `work` lasts until a file of its name is there. */
const SCRIPT = `
  plugin.definitions.work = { idempotent: true };
  plugin.tools.work = async ({ name }) => {
    plugin.note("works " + name);
    while (!fs.existsSync(plugin.inHome(name))) await sleep(5);
    return {};
  };
`;

test("work that was running at three crashes in a row fails, and work that ran beside it finishes", async () => {
  const broker = await prepareBroker({ files: rawPlugin("lab", SCRIPT), ownProcess: true }).start();
  const operations = () => broker.stub(OperationService);
  const runOf = (name) =>
    begin(broker, [{ id: "each", tool: "lab.work", for_each: [1, 2], input: { name } }]);
  const ids = {
    first: await runOf("first"),
    second: await runOf("second"),
    third: (await operations().queueOperation({ tool: "lab.work", inputJson: '{"name":"third"}' })).id,
  };
  let seen = 0;
  const working = () =>
    journal(broker, "lab")
      .filter((event) => event.startsWith("works "))
      .slice(seen);
  const crash = async () => {
    await broker.stop("SIGKILL");
    seen += working().length;
    await broker.start();
  };
  for (const _ of [1, 2]) {
    await expect.poll(working).toHaveLength(5);
    await crash();
  }

  // The suspects now take turns, and whichever goes first is made the culprit.
  await expect.poll(() => working().length).toBeGreaterThan(0);
  const culprit = working()[0].replace("works ", "");
  const quick = await operations().queueOperation({ tool: "lab.echo" });
  expect((await operations().waitOperation({ id: quick.id })).state).toBe("succeeded");
  expect(new Set(working())).toEqual(new Set([`works ${culprit}`]));
  await crash();

  broker.write({ first: "", second: "", third: "" });
  for (const [name, id] of Object.entries(ids)) {
    expect(await operations().waitOperation({ id })).toMatchObject(
      name === culprit
        ? { state: "failed", failure: { reason: "CRASH_LOOP", mayHaveRun: true } }
        : { state: "succeeded" },
    );
  }
  expect(working()).not.toContain(`works ${culprit}`);
});

test("clean restarts are no crashes", async () => {
  const config = { limits: { drain_timeout: "1ms" } };
  const broker = await prepareBroker({ files: rawPlugin("lab", SCRIPT), config }).start();
  const id = await begin(broker, [{ id: "long", tool: "lab.work", input: { name: "done" } }]);
  for (const count of [1, 2, 3]) {
    await expect
      .poll(() => journal(broker, "lab").filter((event) => event === "works done"))
      .toHaveLength(count);
    await broker.stop();
    await broker.start();
  }
  broker.write({ done: "" });
  expect((await broker.stub(OperationService).waitOperation({ id })).state).toBe("succeeded");
});
