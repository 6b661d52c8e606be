/** @module-tag endurance */
import { status } from "@grpc/grpc-js";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { ArchiveService } from "#gen/archive";
import { ImportService } from "#gen/import";
import { OperationService } from "#gen/operations";
import { ToolService } from "#gen/tools";
import { Code } from "#sdk/errors";
import { channel, failureOf, request, sharedBroker } from "../../support/lab.js";
import { rawPlugin } from "../../support/raw-plugins.js";
import { allMethods, Wire } from "./wire.js";

const MIB = 1024 * 1024;
const LOUD = `
  const text = "x".repeat(${MIB / 2});
  const written = (id, body) => new Promise((done) => plugin.stream.write({ messages: [{ id, body }] }, done));
  const print = (chunk) => new Promise((done) => process.stderr.write(chunk, done));
  let floods = 0;
  const flood = async (id, body) => {
    for (let n = 0; n < 36; n++) await written(id, body);
    floods++;
  };
  const progress = { case: "progress", value: { message: text } };
  plugin.note = () => {};
  Object.assign(plugin.tools, {
    floods: () => ({ floods }),
    large: () => ({ text }),
    fail: () => { throw { code: 9, message: text }; },
    hang: () => never,
    report: (_input, { id }) => flood(id, progress).then(() => never),
    print: async ({ lines, length }) => {
      for (let n = 0; n < lines; n++) await print("x".repeat(length) + (lines > 1 ? "\\n" : ""));
    },
  });
  plugin.on.cancel = ({ requestId }) => plugin.send(requestId, { case: "failure", value: { code: 1 } });
  plugin.registration.commands = [{ name: "run" }];
  plugin.on.runCommand = (_run, id) => flood(id, { case: "commandOutput", value: { stdout: Buffer.from(text) } });
`;
/** After `guess` it answers ids that it has not read, so that its slots come free. */
const DEAF = `
  plugin.tools.guess = (_input, { id }) => {
    plugin.stream.pause();
    const answer = { case: "resultJson", value: "{}" };
    const messages = Array.from({ length: 50 }, (_, n) => ({ id: id + 1 + n, body: answer }));
    setInterval(() => plugin.stream.write({ messages }), 10);
  };
  let [changes, echoes] = [0, 0];
  plugin.tools.echo = () => void echoes++;
  plugin.on.contextChanged = () => void changes++;
  plugin.tools.note = () => ({ ...JSON.parse(plugin.context.configJson), changes, echoes });
`;
const broker = sharedBroker({
  ownProcess: true,
  files: {
    ...rawPlugin("loud", LOUD),
    ...rawPlugin("deaf", DEAF),
    ...rawPlugin("guesser", DEAF),
    ...rawPlugin("bystander"),
  },
  limits: {
    max_payload_bytes: MIB,
    max_waiting_bytes: 4 * MIB,
    max_import_bytes: 2 * MIB,
    max_queued_bytes: 2 * MIB,
    max_open_requests: 200,
    max_open_request_bytes: 4 * MIB,
    cancel_timeout: "1h",
    deactivate_timeout: "100ms",
    drain_timeout: "100ms",
  },
  env: { NODE_OPTIONS: `--import=${new URL("../../tools/probe.js", import.meta.url)}` },
});
const HALF = "x".repeat(MIB / 2);
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

// The first export loads the format's code, which stays, and is no part of what a client makes the daemon hold.
beforeAll(async () => {
  for await (const _ of broker.stub(ArchiveService).exportStack({}));
});

async function heldBytes() {
  const records = () => broker.log.filter(({ msg }) => msg === "probe");
  const before = records().length;
  broker.daemon.kill("SIGUSR2");
  await expect.poll(() => records().length, { interval: 5 }).toBe(before + 1);
  return records().at(-1).heapBytes + records().at(-1).bufferBytes;
}

/** Each abuse sends or provokes well over its bound, and is still going on when the daemon is measured. */
async function expectBounded(abuse, maxMiB = 10) {
  const before = await heldBytes();
  await abuse();
  expect(await broker.call("bystander.echo", { n: 1 })).toEqual({ n: 1 });
  // The log file may take a moment to catch up.
  await expect.poll(async () => ((await heldBytes()) - before) / MIB).toBeLessThan(maxMiB);
  expect(broker.log.filter(({ err }) => err)).toEqual([]);
}

function wire(headers = {}) {
  const opened = new Wire(broker.address, headers);
  onTestFinished(() => opened.close());
  return opened;
}

async function flooded(start) {
  const { floods } = await broker.call("loud.floods");
  await start();
  await expect.poll(() => broker.call("loud.floods")).toEqual({ floods: floods + 1 });
}

async function stored() {
  const { memories } = await broker.memory.listMemories({ pageSize: 1 });
  if (memories.length > 0) return;
  const record = { kind: { case: "raw", value: { content: "-".repeat(60_000) } } };
  for (let n = 0; n < 10; n++) await broker.memory.writeMemories({ records: times(40, () => record) });
}

const pipelined = (tool) => async (open) => {
  await open({ calls: times(36, (id) => ({ id, request: request(tool) })) }).answered();
  // The plugin answers in order.
  await broker.call("loud.floods");
};

/** By RPC: how to make the daemon want to send much more than a client takes. */
const UNREAD = {
  StreamTool: [(open) => flooded(() => open(request("loud.report")))],
  Pipeline: [
    (open) => flooded(() => open({ calls: [{ request: request("loud.report") }] })),
    pipelined("loud.large"),
    pipelined("loud.fail"),
  ],
  RunPluginCommand: [(open) => flooded(() => open({ plugin: "loud", command: "run" }))],
  ReadPluginLog: [
    async (open) => {
      open({ name: "loud", follow: true });
      await broker.call("loud.print", { lines: 1200, length: 16_000 });
    },
  ],
  WatchOperation: [
    (open) =>
      flooded(async () => {
        const operations = broker.stub(OperationService);
        const { id } = await operations.queueOperation(request("loud.report"));
        onTestFinished(() => operations.cancelOperation({ id }));
        open({ id });
      }),
  ],
  RunWorkflow: [
    (open) => {
      const yaml = JSON.stringify({ name: "report", steps: [{ id: "a", tool: "loud.report" }] });
      return flooded(() => open({ workflow: { case: "source", value: { yaml } } }));
    },
  ],
  ExportStack: [(open) => stored().then(() => open({}).answered())],
  BackUpDatabase: [(open) => stored().then(() => open({}).answered())],
  BackUpHome: [(open) => stored().then(() => open({}).answered())],
  ReadEvents: [(open) => stored().then(() => open({ after: "0", follow: true }).answered())],
};
/** These send only short notices, and drop or skip them for a slow reader. */
const NOTICES = [
  "AddPlugin",
  "LoadPlugin",
  "ReloadPlugin",
  "UpdatePlugin",
  "RollBackPlugin",
  "DebugPlugin",
  "ImportStack",
  "WatchTools",
  "ReadCallLog",
];
const streaming = (await allMethods()).filter(({ methodKind }) => /server|bidi/.test(methodKind));

test("each streaming RPC is accounted for", () => {
  expect(streaming.map(({ name }) => name).sort()).toEqual(
    [...Object.keys(UNREAD), ...NOTICES, "Attach"].sort(),
  );
});

test.for(
  streaming.flatMap((method) => (UNREAD[method.name] ?? []).map((abuse) => [method.name, method, abuse])),
)("a client that never reads %s", async ([, method, abuse]) => {
  const client = wire();
  await expectBounded(() => abuse((message) => client.open(method, [message])));
});

test.for(["callTool", "streamTool"])(
  "unread answers to %s share one limit over all connections",
  async (name) => {
    const clients = times(3, () => wire({ "tenon-as": name.toLowerCase() }));
    const rpcs = [];
    await expectBounded(async () => {
      rpcs.push(...times(36, (n) => clients[n % 3].open(ToolService.method[name], [request("loud.large")])));
      await Promise.all(rpcs.map((rpc) => rpc.answered()));
      expect(await broker.call("loud.large")).toEqual({ text: HALF });
    }, 13);
    const outcomes = await Promise.all(rpcs.map((rpc) => rpc.outcome()));
    expect(new Set(outcomes.map(({ code }) => code))).toEqual(new Set([status.OK, Code.ResourceExhausted]));
    expect(await clients[0].open(ToolService.method[name], [request("loud.large")]).outcome()).toMatchObject({
      code: status.OK,
    });
  },
);

test("a principal has max_open_requests open and no more, until one ends", async () => {
  const client = wire({ "tenon-as": "many" });
  const tools = channel(broker.address, { as: "many" }).stub(ToolService);
  const watches = times(200, () => client.open(ToolService.method.watchTools, [{}]));
  await Promise.all(watches.map((rpc) => rpc.answered()));
  await expectBounded(async () => {
    const refused = await Promise.all(
      times(300, () => client.open(ToolService.method.watchTools, [{}]).outcome()),
    );
    expect(new Set(refused.map(({ code }) => code))).toEqual(new Set([Code.ResourceExhausted]));
  }, 2);
  expect(await failureOf(tools.listTools({}))).toMatchObject({
    reason: "TOO_MANY_REQUESTS",
    message: "client:many has 200 requests open (limits.max_open_requests)",
  });
  watches[0].cancel();
  await expect.poll(() => tools.listTools({})).toBeDefined();
});

test("large open requests stop at max_open_request_bytes, and small ones go on", async () => {
  const tools = channel(broker.address, { as: "large" }).stub(ToolService);
  const hang = () => failureOf(tools.callTool(request("loud.hang", { HALF })));
  // Eight fit, and the ninth is refused.
  expect((await Promise.race(times(9, hang))).message).toContain("limits.max_open_request_bytes");
  await expectBounded(async () => {
    for (const { reason } of await Promise.all(times(16, hang))) expect(reason).toBe("TOO_MANY_REQUESTS");
  }, 3);
  expect(await tools.callTool(request("bystander.echo"))).toMatchObject({ outputJson: "{}" });
});

test("a plugin that stops reading is not sent the calls that time out, nor any context but the last", async () => {
  const { pid } = await broker.call("deaf.info");
  process.kill(pid, "SIGSTOP");
  await expectBounded(async () => {
    for (let n = 0; n < 24; n++) {
      const { code } = await failureOf(broker.call("deaf.echo", { HALF }, { timeoutMs: 5 }));
      expect(code).toBe(Code.DeadlineExceeded);
    }
    for (let n = 10; n <= 12; n++) {
      await broker.admin.setPluginConfig({ name: "deaf", key: "note", valueJson: JSON.stringify(`${n}`) });
    }
  });
  process.kill(pid, "SIGCONT");
  const { echoes, ...context } = await broker.call("deaf.note");
  expect(context).toEqual({ note: "12", changes: 1 });
  expect(echoes).toBeLessThan(6);
});

test("calls do not pile up for a plugin that answers without reading", async () => {
  await broker.call("guesser.guess");
  await expectBounded(async () => {
    for (let n = 0; n < 36; n++) await broker.call("guesser.echo", { HALF });
  }, 4);
  await broker.admin.unloadPlugin({ name: "guesser" });
});

test("10 MB on stderr with no newline is not kept", () =>
  expectBounded(() => broker.call("loud.print", { lines: 1, length: 10_000_000 }), 1));

const TOO_MUCH = {
  max_payload_bytes: () => broker.call("loud.echo", { text: HALF.repeat(5) }),
  max_json_depth: () =>
    broker.tools.callTool({
      tool: "loud.echo",
      inputJson: `{"a":${"[".repeat(MIB / 4)}${"]".repeat(MIB / 4)}}`,
    }),
  max_import_bytes: () =>
    broker
      .stub(ImportService)
      .importDocument(times(36, (n) => ({ name: n ? "" : "a.txt", content: Buffer.from(HALF) }))),
  max_queued_bytes: () =>
    Promise.all(
      times(6, () =>
        broker.stub(OperationService).queueOperation(request("loud.echo", { HALF }, { delayMs: 3_600_000 })),
      ),
    ),
  "larger than max": () => broker.call("loud.echo", { text: HALF.repeat(14) }),
};

test.for(Object.entries(TOO_MUCH))("input that is refused for %s is not kept", ([limit, send]) =>
  expectBounded(async () => {
    for (let n = 0; n < 2; n++) expect((await failureOf(send())).message).toContain(limit);
  }, 4),
);
