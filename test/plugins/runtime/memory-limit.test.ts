import { afterAll, beforeAll, expect, test } from "vitest";
import { Code } from "#sdk/errors";
import { Config } from "../../../broker/base/config/config.js";
import { identify } from "../../../broker/base/processes.js";
import { prepareBroker, startBroker, TestBroker } from "../../support/broker.js";
import { needs } from "../../support/toolchains.js";

const hog = (name: string) => `
import { spawn } from "node:child_process";
import { definePlugin, tool } from "tenon-sdk";
const HOLD = "globalThis.held = Buffer.alloc(300 * 2 ** 20, 1); setTimeout(() => {}, 60000)";
export default definePlugin({ name: "${name}", version: "1.0.0", tools: {
  ping: tool({ run: () => ({}) }),
  grow: tool({ run: () => void (globalThis.held = Buffer.alloc(300 * 2 ** 20, 1)) }),
  hang: tool({ run: () => new Promise(() => {}) }),
  delegate: tool({ run: () => ({ pid: spawn(process.execPath, ["-e", HOLD], { detached: true }).pid }) }),
} });`;

const broker = new TestBroker({
  config: { plugin_memory_limit: "256MiB", plugins: { free: { memory_limit: "none" } } },
  files: { "plugins/hog_plugin.js": hog("hog"), "plugins/free_plugin.js": hog("free") },
});
beforeAll(() => broker.start());
afterAll(() => broker.close());

const EXCESS = /passed its memory limit of 256 MiB \(it held \d+ MiB\)/;

test("a plugin that passes its limit is restarted, and the call, the status and the log say why", async () => {
  await broker.call("free.grow");
  const open = broker.call("hog.hang").catch((error) => error);
  await broker.call("hog.grow").catch(() => {});
  expect(await open).toMatchObject({ code: Code.Unavailable, message: expect.stringMatching(EXCESS) });

  await broker.call("hog.ping");
  expect(await broker.plugin("hog")).toMatchObject({
    restarts: 1,
    warnings: [expect.stringMatching(EXCESS)],
  });
  expect(broker.log.find(({ state }) => state === "restarting").reason).toMatch(EXCESS);
  expect(await broker.plugin("free")).toMatchObject({ state: "active", restarts: 0 });
});

test("a descendant counts and is ended, even in a process group of its own", async () => {
  const open = broker.call("hog.hang").catch((error) => error);
  const { pid } = await broker.call("hog.delegate");
  expect((await open).message).toMatch(EXCESS);
  await expect.poll(() => identify(pid)).toBeUndefined();
});

test("the limit reaches through the sandbox", needs("bwrap"), async () => {
  const boxed = await startBroker({
    config: { plugins: { hog: { sandbox: "strict", memory_limit: "256MiB" } } },
    files: { "plugins/hog_plugin.js": hog("hog") },
  });
  const open = boxed.call("hog.hang").catch((error) => error);
  await boxed.call("hog.delegate");
  expect((await open).message).toMatch(EXCESS);
  expect(await boxed.call("hog.ping")).toEqual({});
});

const limitOf = (memory_limit: unknown) =>
  Config.load(prepareBroker({ config: { plugins: { a: { memory_limit } } } }).home).memoryLimitBytes("a");

test.each([
  ["512MiB", 2 ** 29],
  ["1.5 gib", 1.5 * 2 ** 30],
  ["200MB", 2e8],
  ["None", Number.POSITIVE_INFINITY],
  [undefined, Number.POSITIVE_INFINITY],
])("the limit %s is %d bytes", (text, bytes) => expect(limitOf(text)).toBe(bytes));

test.each([512, "512M", "-1GiB", "0MiB", "lots"])("the limit %s is refused", (text) => {
  expect(() => limitOf(text)).toThrow(/memory_limit.*(such as 512MiB|at least 1MiB)/);
});
