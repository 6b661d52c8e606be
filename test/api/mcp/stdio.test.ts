import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { runningDaemon } from "../../../broker/base/home/pid-file.js";
import { prepareBroker, TestBroker } from "../../support/broker.js";
import { journal } from "../../support/raw-plugins.js";
import { stdioTarget, typescript1 } from "./clients.js";
import { SHOP } from "./fixtures.js";

async function connect(broker, flags = [], onChange = () => {}) {
  const client = await typescript1(stdioTarget(broker, ...flags), onChange);
  onTestFinished(() => client.close());
  return client;
}

function homeWithoutDaemon(options) {
  const broker = prepareBroker({ ...options, ownProcess: true });
  onTestFinished(() => broker.cli(["stop"]));
  return broker;
}

describe("with a daemon running", () => {
  let broker: TestBroker;
  beforeAll(async () => {
    broker = await new TestBroker(SHOP).start();
  });
  afterAll(() => broker.close());

  test("--as, --names and --tools choose the caller and what it is offered", async () => {
    const flags = [
      "--as",
      "desk",
      "--names",
      "dotted",
      "--tools",
      "shop.who*, shop.nick",
      "--tools",
      "*.add",
    ];
    const client = await connect(broker, flags);
    expect((await client.list()).tools.map(({ name }) => name)).toEqual([
      "shop.add",
      "nickname",
      "shop.whoami",
    ]);
    expect((await client.call("shop__whoami")).structuredContent).toEqual({ caller: "client:desk" });
    await expect(client.call("shop.echo")).rejects.toMatchObject({ code: -32602 });
  });

  test.each([
    [["--as", "Not A Name"], "--as"],
    [["--as", "desk", "--token", "abc"], "names its own client"],
    [["--tools", "shop__add"], "dotted ids"],
  ])("refuses %j", async (flags, message) => {
    const result = await broker.cli(["mcp", ...flags]);
    expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
  });

  test("keeps numbers exact, outlives bad lines, and ends its calls with stdin", async () => {
    const { command, args, env } = stdioTarget(broker);
    const child = spawn(command, args, { env });
    onTestFinished(() => void child.kill());
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    const ask = async (line) => {
      child.stdin.write(`${line}\r\n\n`);
      return (await lines.next()).value;
    };
    const request = (method, params) => `{"jsonrpc":"2.0","id":1,"method":"${method}","params":${params}}`;
    const hello = {
      protocolVersion: "2025-03-26",
      capabilities: {},
      clientInfo: { name: "a", version: "1" },
    };
    expect(await ask(`\uFEFF${request("initialize", JSON.stringify(hello))}`)).toContain('"2025-03-26"');
    expect(await ask("{oops")).toContain("-32700");
    expect(JSON.parse(await ask('{"id":5}'))).toMatchObject({ id: 5, error: { code: -32600 } });
    const input = '{"id":9007199254740993,"price":1.10}';
    expect(await ask(request("tools/call", `{"name":"shop__echo","arguments":${input}}`))).toContain(
      `"structuredContent":${input}`,
    );
    const huge = `{"name":"shop__echo","arguments":{"text":"${"x".repeat(17 * 2 ** 20)}"}}`;
    expect(await ask(request("tools/call", huge))).toContain("max_payload_bytes");
    expect(await ask(request("tools/call", '{"name":"shop__slow","_meta":{"progressToken":0}}'))).toContain(
      "Half way",
    );
    child.stdin.end();
    expect(await once(child, "exit")).toEqual([0, null]);
    await expect.poll(() => journal(broker, "shop")).toContain("cancel");
  });
});

test("several that start at once share one daemon, and each lists every tool", async () => {
  const broker = homeWithoutDaemon(SHOP);
  const lists = await Promise.all([1, 2, 3].map(async () => (await connect(broker)).list()));
  for (const { tools } of lists) {
    expect(tools.map(({ name }) => name)).toEqual(expect.arrayContaining(["shop__add", "extra__echo"]));
  }
  expect(journal(broker, "shop")).toEqual(["activate"]);
});

test("outlives a restart, and starts a stopped daemon at the next request", async () => {
  const broker = await homeWithoutDaemon(SHOP).start();
  const onChange = vi.fn();
  const client = await connect(broker, [], onChange);
  await client.list();
  await broker.stop("SIGKILL");
  onChange.mockClear();
  await broker.start();
  await vi.waitFor(() => expect(onChange).toHaveBeenCalled(), 30_000);
  expect((await client.call("shop__echo", { run: 2 })).structuredContent).toEqual({ run: 2 });
  await broker.stop();
  expect(runningDaemon(broker.home)).toBeUndefined();
  expect((await client.call("shop__echo", { run: 3 })).structuredContent).toEqual({ run: 3 });
});

test("says why the daemon cannot start, and tries again once that is mended", async () => {
  const broker = homeWithoutDaemon({ config: { aliases: { "a.b": "same", "a.c": "same" } } });
  const client = await connect(broker);
  await expect(client.list()).rejects.toThrow('a.b and a.c both have the alias "same"');
  broker.write({ "config.yaml": "aliases: {a.b: a__c}" });
  await expect(client.list()).rejects.toThrow('"a__c" is not a valid alias');
  broker.write({ "config.yaml": "" });
  expect((await client.list()).tools).toEqual([]);
});
