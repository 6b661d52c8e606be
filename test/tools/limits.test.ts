import { expect, test } from "vitest";
import { ToolService } from "#gen/tools";
import { Code } from "#sdk/errors";
import { startBroker } from "../support/broker.js";
import { channel, failureOf, lab, latch, pipeline, request, sharedBroker } from "../support/lab.js";
import { journal } from "../support/raw-plugins.js";

const MISBEHAVING = `
  plugin.tools.greet = () => (plugin.send(0, { case: "hello", value: plugin.hello }), never);
  const { PluginProtocol } = await import("#gen/plugin");
  const { Client, Metadata, credentials } = await import("@grpc/grpc-js");
  const { methodDefinition } = await import("#sdk/wire/method");
  const { path, requestSerialize, responseDeserialize } = methodDefinition(PluginProtocol.method.attach);
  const encode = (batch) => (Buffer.isBuffer(batch) ? batch : requestSerialize(batch));
  const metadata = Metadata.fromHttp2Headers({ authorization: "Bearer " + process.env.TENON_TOKEN });
  const client = new Client(process.env.TENON_ADDRESS, credentials.createInsecure());
  plugin.channel.stub = () => ({ attach: () => client.makeBidiStreamRequest(path, encode, responseDeserialize, metadata) });
  plugin.tools.garble = () => (plugin.stream.write(Buffer.from([0x0a, 0xff, 0xff])), never);
`;

const broker = sharedBroker({
  limits: {
    max_open_calls: 2,
    max_waiting_calls: 3,
    max_waiting_bytes: 1000,
    max_json_depth: 4,
    call_timeout: "200s",
    cancel_timeout: "1h",
  },
  files: {
    ...lab(
      "lab",
      "plugin.definitions.context = { timeoutMs: 150_000 }; plugin.tools.untimed = plugin.tools.context;",
    ),
    ...lab("rogue", MISBEHAVING),
  },
});

const busy = (words) => ({
  code: Code.ResourceExhausted,
  reason: "PLUGIN_BUSY",
  mayHaveRun: false,
  message: expect.stringContaining(words),
});

async function fillSlots() {
  const held = latch(broker);
  const open = [broker.call("lab.hold", held), broker.call("lab.hold", held)];
  await expect.poll(held.arrivals).toBe(2);
  return () => {
    held.release();
    return Promise.all(open);
  };
}

test.for([
  [{}, 4, "3 calls are waiting (limits.max_waiting_calls)"],
  [{ p: "x".repeat(600) }, 2, "1000 bytes of input may wait (limits.max_waiting_bytes)"],
])("calls wait for a slot, and one too many is refused: $2", async ([input, count, words]) => {
  const free = await fillSlots();
  const calls = Array.from({ length: count }, () => broker.call("lab.echo", input));
  expect(await failureOf(Promise.race(calls))).toMatchObject(busy(words));
  await free();
  const outcomes = await Promise.allSettled(calls);
  expect(outcomes.filter(({ status }) => status === "fulfilled")).toHaveLength(count - 1);
});

test("callers take turns for a plugin's slots, and one that fills the queue shuts no other out", async () => {
  const own = await startBroker({
    files: lab(
      "one",
      "plugin.registration.maxConcurrency = 1; let n = 0; plugin.tools.turn = () => ({ n: ++n });",
    ),
    config: { limits: { max_waiting_calls: 3 } },
  });
  const held = latch(own);
  const open = own.call("one.hold", held);
  await held.reached();
  const many = Array.from({ length: 4 }, () => own.call("one.turn"));
  expect(await failureOf(Promise.race(many))).toMatchObject(busy("3 calls are waiting"));
  const other = channel(own.address, { as: "other" }).stub(ToolService);
  const turns = [1, 2].map(() => other.callTool(request("one.turn")));
  expect(await failureOf(Promise.race(turns))).toMatchObject(busy("3 calls are waiting"));
  held.release();
  await open;
  expect((await Promise.any(turns)).outputJson).toBe('{"n":2}');
  await Promise.allSettled(many);
});

test("a call that times out while waiting never ran, and gives up its place", async () => {
  const free = await fillSlots();
  for (let round = 0; round < 5; round++) {
    const failure = await failureOf(broker.call("lab.echo", {}, { timeoutMs: 5 }));
    expect(failure).toMatchObject({ reason: "DEADLINE_EXCEEDED", mayHaveRun: false });
  }
  await free();
});

test("a Pipeline past those limits is slowed, and none of its calls is refused", async () => {
  const free = await fillSlots();
  const line = pipeline(broker.tools);
  // The first of these is answered as soon as it is read. So would the last be.
  line.send(0, request("no.such"), ...Array(300).fill(request("lab.echo")), request("no.such"));
  line.stream.end();
  await line.answer(0);
  await broker.call("rogue.echo");
  expect(line.answers.size).toBe(1);
  await free();
  expect(await line.ended).toBe("OK");
  await expect.poll(() => [...line.answers.values()].filter((answer) => answer === "{}").length).toBe(300);
});

test("the shortest of the four timeouts applies", async () => {
  const secondsGiven = async (tool, fields, options) => {
    const { outputJson } = await broker.tools.callTool(request(tool, {}, fields), options);
    return Math.ceil(JSON.parse(outputJson).timeoutMs / 50_000 - 0.1) * 50;
  };
  expect(await secondsGiven("lab.untimed", { timeoutMs: 2 ** 32 - 1 })).toBe(200);
  expect(await secondsGiven("lab.context", { timeoutMs: 900_000 })).toBe(150);
  expect(await secondsGiven("lab.context", { timeoutMs: 100_000 }, { timeoutMs: 900_000 })).toBe(100);
  expect(await secondsGiven("lab.context", { timeoutMs: 100_000 }, { timeoutMs: 50_000 })).toBe(50);
});

test("max_json_depth is exact", async () => {
  expect(await broker.call("lab.echo", { a: [[[]]] })).toEqual({ a: [[[]]] });
  expect(await failureOf(broker.call("lab.echo", { a: [[[[]]]] }))).toMatchObject({
    reason: "JSON_TOO_DEEP",
  });
});

test.for([
  ["greet", "sent Hello twice"],
  ["garble", "Plugin rogue"],
])("a plugin that breaks the protocol is restarted, and others go on: %s", async ([tool, words]) => {
  const held = latch(broker);
  const open = broker.call("lab.hold", held);
  const { pid } = await broker.call("rogue.info");
  expect(await failureOf(broker.call(`rogue.${tool}`))).toMatchObject({
    code: Code.Unavailable,
    message: expect.stringContaining(words),
  });
  expect((await broker.call("rogue.info")).pid).not.toBe(pid);
  held.release();
  expect(await open).toEqual({ key: held.key });
});

test("an ignored Cancel restarts the plugin, once its other calls have ended", async () => {
  const own = await startBroker({ files: lab("lab"), config: { limits: { cancel_timeout: "50ms" } } });
  const [stubborn, other] = [latch(own), latch(own)];
  const { pid } = await own.call("lab.info");
  const open = own.call("lab.hold", other);
  await other.reached();
  await failureOf(own.call("lab.hold", { ...stubborn, stubborn: true }, { timeoutMs: 20 }));
  // A longer timer of the daemon's, so the one for the Cancel has fired by its end.
  await failureOf(own.call("lab.hold", latch(own), { timeoutMs: 100 }));
  expect((await own.call("lab.info")).pid).toBe(pid);
  other.release();
  expect(await open).toEqual({ key: other.key });
  expect((await own.call("lab.info")).pid).not.toBe(pid);
  expect(own.log.map(({ reason }) => reason).join()).toContain("limits.cancel_timeout");
});

test("with no room to wait, a Pipeline and a command still work; call_timeout names itself", async () => {
  const script = `
    plugin.registration.commands = [{ name: "talk" }];
    plugin.on.runCommand = (_request, id) => {
      const body = { case: "commandOutput", value: { stdout: Buffer.from("ab") } };
      plugin.stream.write({ messages: [{ id, body }, { id, body }] });
      return { case: "exitCode", value: 0 };
    };`;
  const limits = { max_waiting_calls: 0, max_waiting_bytes: 0 };
  const own = await startBroker({ files: lab("lab", script), config: { limits } });
  const line = pipeline(own.tools);
  line.send(1, request("lab.echo"), request("lab.echo"));
  expect(await line.answer(2)).toBe("{}");
  const kinds = [];
  for await (const { body } of own.admin.runPluginCommand({ plugin: "lab", command: "talk" }))
    kinds.push(body.case);
  expect(kinds).toEqual(["output", "output", "exitCode"]);

  expect(await own.stop(), "an open Pipeline does not hold up a shutdown").toBe(0);
  own.write({ "config.yaml": "limits: { call_timeout: 20ms }" });
  await own.start();
  expect((await failureOf(own.call("lab.hold", latch(own)))).message).toContain(
    "20 ms (limits.call_timeout)",
  );
});

test("outputs that a Pipeline leaves unread are kept only up to a limit", async () => {
  const script =
    "plugin.tools.last = () => void plugin.note('last'); plugin.registration.maxConcurrency = 1;";
  const limits = { max_waiting_bytes: 1_000_000, max_payload_bytes: 1_000_000 };
  const own = await startBroker({ files: lab("lab", script), config: { limits } });
  const line = pipeline(own.tools);
  line.stream.pause();
  line.send(0, ...Array(80).fill(request("lab.pad", { bytes: 500_000 })), request("lab.last"));
  await expect.poll(() => journal(own)).toContain("lab last");
  line.stream.resume();
  await line.answer(80);
  expect(line.answers.get(0)).toHaveLength(500_000);
  expect(line.answers.get(79)).toMatchObject({ reason: "READER_TOO_SLOW", mayHaveRun: true });
  line.send(100, request("lab.echo"));
  expect(await line.answer(100)).toBe("{}");
});
