import { expect, onTestFinished, test } from "vitest";
import { connect } from "#sdk";
import { startBroker } from "../support/broker.js";

const ECHO = `
import { definePlugin, tool } from "tenon-sdk";
export default definePlugin({ name: "echo", version: "1.0.0", tools: { echo: tool({ run: (input) => input }) } });
`;

test("large inputs and outputs crossing on one socket do not block each other", async () => {
  const broker = await startBroker({ files: { "plugins/echo_plugin.js": ECHO } });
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
