/** @module-tag endurance */
import { once } from "node:events";
import { expect, test } from "vitest";
import { CallToolRequestSchema, PipelineRequestSchema } from "#gen/tools";
import { bareRpc, encode } from "../support/bare-client.js";
import { request, sharedBroker } from "../support/lab.js";
import { rawPlugin } from "../support/raw-plugins.js";

const QUICK = `
  let messages = [];
  plugin.note = () => {};
  plugin.send = (id, body) => {
    if (messages.push({ id, body }) === 1) setImmediate(() => plugin.stream.write({ messages: messages.splice(0) }));
  };
  const open = new Map();
  plugin.tools.hang = (_input, { id }) => {
    plugin.send(id, { case: "progress", value: {} });
    return new Promise((resolve) => open.set(id, resolve));
  };
  plugin.on.cancel = ({ requestId }) => {
    open.get(requestId)?.();
    open.delete(requestId);
  };
  plugin.tools.open = () => ({ count: open.size });
`;
const broker = sharedBroker({
  ownProcess: true,
  files: rawPlugin("quick", QUICK),
  env: { NODE_OPTIONS: `--import=${new URL("probe.js", import.meta.url)}` },
});
const SLOW = { timeout: 300_000 };

async function probe() {
  const records = () => broker.log.filter(({ msg }) => msg === "probe");
  const before = records().length;
  broker.daemon.kill("SIGUSR2");
  await expect.poll(() => records().length).toBe(before + 1);
  return records().at(-1);
}

async function expectLevel(before, maxGrowthBytes) {
  expect(before.children).toBe(1);
  await expect
    .poll(async () => {
      const after = await probe();
      const grown = ["descriptors", "children", "timers"].filter((name) => after[name] > before[name]);
      return after.heapBytes - before.heapBytes > maxGrowthBytes ? [...grown, "heap"] : grown;
    })
    .toEqual([]);
}

test("200,000 calls on one stream leave nothing behind while it is still open", SLOW, async () => {
  const stream = broker.tools.pipeline().on("error", () => {});
  let [sent, succeeded] = [0, 0];
  let onAnswer = () => {};
  stream.on("data", ({ events }) => {
    for (const { body } of events) succeeded += body.case === "outputJson" ? 1 : Number.NaN;
    onAnswer();
  });
  const echo = request("quick.echo", { n: 1 });
  const callUpTo = async (total) => {
    while (succeeded < total) {
      if (sent < total && sent - succeeded < 1000) {
        stream.write({ calls: Array.from({ length: 500 }, () => ({ id: sent++, request: echo })) });
      } else await new Promise((resolve) => (onAnswer = resolve));
    }
    expect(succeeded).toBe(total);
  };
  await callUpTo(20_000);
  const before = await probe();
  await callUpTo(200_000);
  // One pointer kept for each call would pass this.
  await expectLevel(before, 1_000_000);
  stream.cancel();
});

test("1,000 clients that vanish in the middle of an RPC leave nothing behind", SLOW, async () => {
  const hang = request("quick.hang");
  const rpcs = [
    ["Pipeline", encode(PipelineRequestSchema, { calls: [{ request: hang }] })],
    ["StreamTool", encode(CallToolRequestSchema, hang)],
    ["WatchTools", new Uint8Array()],
  ];
  const visit = async (_, index) => {
    const [method, bytes] = rpcs[index % rpcs.length];
    const { stream, vanish } = bareRpc(broker.address, method, bytes);
    if (method !== "Pipeline") stream.end();
    await once(stream, "data");
    vanish();
  };
  const visits = async (count) => {
    for (let done = 0; done < count; done += 50) await Promise.all(Array.from({ length: 50 }, visit));
    await expect.poll(() => broker.call("quick.open")).toEqual({ count: 0 });
  };
  const idle = await probe();
  await visits(200);
  const { heapBytes } = await probe();
  await visits(1000);
  // Compiled code takes about half of this, and the smallest RPC kept for each client would pass it.
  await expectLevel({ ...idle, heapBytes }, 1_800_000);
});
