import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Client, credentials, Metadata } from "@grpc/grpc-js";
import fc from "fast-check";
import { expect, test } from "vitest";
import { OperationService } from "#gen/operations";
import { PluginBatchSchema, PluginMessageSchema, PluginProtocol } from "#gen/plugin";
import { methodDefinition } from "#sdk/wire/method";
import { encode } from "../../support/bare-client.js";
import { sharedBroker } from "../../support/lab.js";
import { rawPlugin } from "../../support/raw-plugins.js";
import { messageOf, noProtobuf, runs } from "./arbitraries.js";

// The process only hands over its token, and the test speaks for it, so a launch costs next to nothing.
const PUPPET = JSON.stringify({
  command: ["sh", "-c", 'echo "$TENON_ADDRESS $TENON_TOKEN" > launch; exec sleep 600'],
});
const broker = sharedBroker({ files: rawPlugin("bystander"), limits: { hook_timeout: "200ms" } });

const HELLO = { name: "puppet", version: "1.0.0", protocolVersion: 1 };
const REGISTRATION = {
  tools: [{ name: "a" }, { name: "b", outputSchemaJson: '{"type":"object","additionalProperties":false}' }],
  commands: [{ name: "a" }],
};

async function drain(stream) {
  for await (const _event of stream);
}

/** What other callers ask of the plugin meanwhile. */
const REQUESTS = {
  call: () => broker.call("puppet.a"),
  checkedCall: () => broker.call("puppet.b"),
  stream: () => drain(broker.tools.streamTool({ tool: "puppet.a" })),
  command: () => drain(broker.admin.runPluginCommand({ plugin: "puppet", command: "a" })),
  status: () => broker.admin.getStatus({}),
  list: () => broker.tools.listTools({}),
  async operation() {
    const operations = broker.stub(OperationService);
    await drain(
      operations.watchOperation(
        await operations.queueOperation({ tool: "puppet.a" }).then(({ id }) => ({ id })),
        { timeoutMs: 500 },
      ),
    );
  },
};

const LIKELY = {
  name: fc.constantFrom("puppet", "a", "b"),
  namespace: fc.constant(""),
  result_json: fc.constant("{}"),
};
const message = messageOf(PluginMessageSchema, { likely: ({ name }) => LIKELY[name] });
const step = fc.oneof(
  { weight: 8, arbitrary: fc.record({ request: fc.constantFrom(...Object.keys(REQUESTS)) }) },
  // `answers` picks one of the broker's requests, counting from the latest, whether it is open or not.
  { weight: 20, arbitrary: fc.record({ message, answers: fc.option(fc.nat(2)) }) },
  { weight: 1, arbitrary: fc.record({ bytes: noProtobuf }) },
);
const start = fc.oneof(
  { weight: 4, arbitrary: fc.constant("active") },
  fc.constantFrom("attached", "greeted"),
);

async function attach() {
  const file = join(broker.home.root, "plugins/puppet/launch");
  await expect.poll(() => readFileSync(file, "utf8"), { interval: 2 }).toMatch(/\n$/);
  const [address, token] = readFileSync(file, "utf8").trim().split(" ");
  rmSync(file);
  const client = new Client(address, credentials.createInsecure(), { "grpc.default_authority": "localhost" });
  const metadata = new Metadata();
  metadata.set("authorization", `Bearer ${token}`);
  const { path, responseDeserialize } = methodDefinition(PluginProtocol.method.attach);
  const stream = client.makeBidiStreamRequest(path, Buffer.from, responseDeserialize, metadata);
  const ids = [];
  stream
    .on("error", () => {})
    .on("data", ({ messages }) => ids.unshift(...messages.map(({ id }) => id).filter(Boolean)));
  const ended = new Promise((resolve) => stream.on("status", resolve)).then(() => client.close());
  return {
    stream,
    ids,
    ended,
    send: (sent) => stream.write(encode(PluginBatchSchema, { messages: [sent] })),
  };
}

async function converse(stage, steps) {
  const outcomes = [];
  const settle = (work) =>
    outcomes.push(
      work.then(
        () => undefined,
        (error) => error,
      ),
    );
  settle(drain(broker.admin.loadPlugin({ name: "puppet" })));
  const puppet = await attach();
  if (stage !== "attached") {
    puppet.send({ body: { case: "hello", value: HELLO } });
    await once(puppet.stream, "data");
  }
  if (stage === "active") {
    puppet.send({ id: puppet.ids[0], body: { case: "registration", value: REGISTRATION } });
    expect(await outcomes[0]).toBeUndefined();
  }
  for (const { request, message, answers, bytes } of steps) {
    if (request) settle(REQUESTS[request]());
    else if (bytes) puppet.stream.write(bytes);
    else puppet.send(answers === null ? message : { ...message, id: puppet.ids[answers] });
    expect(await broker.call("bystander.echo", { n: 1 })).toEqual({ n: 1 });
  }
  const unloaded = broker.admin.unloadPlugin({ name: "puppet" });
  await broker.call("bystander.echo");
  puppet.stream.end();
  await Promise.all([unloaded, puppet.ended]);
  rmSync(join(broker.home.root, "plugins/puppet/launch"), { force: true });
  return (await Promise.all(outcomes)).filter(Boolean);
}

test("whatever a plugin sends, in whatever order, each request is answered and only the plugin suffers", {
  timeout: 600_000,
}, async () => {
  broker.write({ "plugins/puppet/plugin.yaml": PUPPET });
  const { pid } = await broker.plugin("bystander");
  const property = fc.asyncProperty(
    start,
    fc.array(step, { minLength: 4, maxLength: 20 }),
    async (stage, steps) => {
      for (const { reason, message } of await converse(stage, steps)) {
        expect(reason, message).not.toBe("BROKER_FAULT");
        // Only the test's own deadline is an error that the broker did not explain.
        if (!reason) expect(message).toMatch(/^Deadline exceeded/);
      }
      expect(broker.log.filter(({ err }) => err)).toEqual([]);
    },
  );
  await fc.assert(property, runs(10));
  expect(await broker.plugin("bystander")).toMatchObject({ pid, restarts: 0 });
});
