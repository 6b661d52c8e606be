import { expect, onTestFinished, test } from "vitest";
import { connect } from "#sdk";
import { startBroker } from "../support/broker.js";
import { lab, pipeline, request } from "../support/lab.js";

const ECHO = `
import { definePlugin, tool } from "tenon-sdk";
export default definePlugin({ name: "echo", version: "1.0.0", tools: { echo: tool({ run: (input) => input }) } });
`;

test("large inputs and outputs crossing on one socket do not block each other", async () => {
  const broker = await startBroker({ ownProcess: true, files: { "plugins/echo_plugin.js": ECHO } });
  const client = connect({ address: broker.address });
  onTestFinished(() => client.close());
  const input = { text: "x".repeat(300_000) };
  const caller = async () => {
    for (let call = 0; call < 3; call++) {
      expect((await client.call("echo.echo", input)).text).toHaveLength(300_000);
    }
  };
  await Promise.all(Array.from({ length: 16 }, caller));
});

// While the broker has a large message half written, a busy machine keeps it waiting, and the plugin writes on.
const CHATTER = `
  plugin.tools.chatter = async ({ brokerPid }, { id }) => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);
    process.kill(brokerPid, "SIGSTOP");
    for (let done = 0; done < 1000; done++) plugin.send(id, { case: "progress", value: { done } });
    await sleep(500);
    process.kill(brokerPid, "SIGCONT");
  };
`;

test("many small messages crossing a large one do not block each other", async () => {
  const broker = await startBroker({ ownProcess: true, files: lab("lab", CHATTER) });
  const line = pipeline(broker.tools);
  const large = request("lab.echo", { text: "x".repeat(3_000_000) });
  line.send(1, request("lab.chatter", { brokerPid: broker.daemon.pid }), large);
  expect(await line.answer(2)).toBe(large.inputJson);
  expect(await line.answer(1)).toBe("{}");
});
