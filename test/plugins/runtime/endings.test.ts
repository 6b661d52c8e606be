import { spawn } from "node:child_process";
import { once } from "node:events";
import { afterAll, beforeAll, expect, test } from "vitest";
import { TENON, TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { rawPlugin } from "../../support/raw-plugins.js";
import { logOf } from "../operator.js";

const SCRIPT = `
  plugin.tools.segfault = () => (process.kill(process.pid, "SIGSEGV"), never);
  plugin.tools.uncaught = () => (setImmediate(function faulty() { throw new Error("boom"); }), never);
  plugin.tools.linger = () => {
    plugin.onEnd = () => setTimeout(() => process.exit(2), 200);
    plugin.stream.cancel();
    return never;
  };
  plugin.registration = { commands: [{ name: "listen" }], maxConcurrency: 1 };
  plugin.on.runCommand = (_, id) => ({ case: "commandOutput", value: { stdout: Buffer.from("listening") } });
  plugin.on.cancel = ({ requestId }) => void plugin.send(requestId, { case: "exitCode", value: 130 });`;

const broker = new TestBroker({ files: rawPlugin("frail", SCRIPT) });
beforeAll(() => broker.start());
afterAll(() => broker.close());

test("Ctrl-C on a plugin's command cancels it, which frees the plugin's only slot", async () => {
  const { pid } = await broker.plugin("frail");
  const command = spawn(process.execPath, [TENON, "plugin", "run", "frail", "listen"], { env: broker.env });
  await once(command.stdout, "data");
  command.kill("SIGINT");
  expect(await once(command, "exit")).toEqual([null, "SIGINT"]);
  expect(await broker.call("frail.info")).toMatchObject({ pid });
});

test.each([
  ["segfault", "was killed by SIGSEGV"],
  ["uncaught", "exited with code 1"],
  ["linger", "exited with code 2"],
])("a call that meets the end %s is told that the plugin %s", async (tool, how) => {
  expect(await failureOf(broker.call(`frail.${tool}`))).toMatchObject({
    reason: "PLUGIN_EXITED",
    message: `Plugin frail ${how} before it answered; see "tenon plugin logs frail"`,
  });
  if (tool === "uncaught") await expect.poll(() => logOf(broker, "frail")).toMatch(/boom\n.*at .*faulty/);
});
