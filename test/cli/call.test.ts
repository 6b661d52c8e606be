import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { load } from "../plugins/operator.js";
import { writeFiles } from "../support/broker.js";
import { rawPlugin } from "../support/raw-plugins.js";
import { running, sharedShop } from "./shop.js";

const broker = sharedShop();
const CONTROL = /[^\P{Cc}\n]/u;

test("key=value is typed by the schema, and stdout has the exact output alone", async () => {
  expect(await broker.cli(["call", "shop.order", "zip=01234", "count=9007199254740993", "tags=1"])).toEqual({
    code: 0,
    stdout: '{"zip":"01234","count":9007199254740993,"tags":["1"]}\n',
    stderr: "",
  });
});

test("a file and stdin may have a BOM and CRLF, and key=value goes over them", async () => {
  const saved = '\ufeff{\r\n  "zip": "01234",\r\n  "count": 2\r\n}\r\n';
  writeFiles(broker.dir, { "order.json": saved });
  const fromFile = await broker.cli(["call", "shop.order", "--input", "@order.json", "count=5"]);
  expect(JSON.parse(fromFile.stdout)).toEqual({ zip: "01234", count: 5 });
  const fromStdin = await broker.cli(["call", "shop.order", "--input", "-"], { stdin: saved });
  expect(JSON.parse(fromStdin.stdout)).toEqual({ zip: "01234", count: 2 });
});

test("a refused input lists each violation once", async () => {
  const { code, stdout, stderr } = await broker.cli(["call", "shop.order", "count=many"]);
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr.trimEnd().split("\n")).toEqual([
    expect.stringMatching(/^error: .*shop\.order.*:$/),
    '  /zip: the required property "zip" is missing',
    "  /count: must be integer, not string",
  ]);
});

test("--save prints paths in place of base64, and a block that it cannot save as it came", async () => {
  const image = { type: "image", mimeType: "image/png" };
  const _content = [
    { ...image, data: "AQID" },
    { ...image, data: "no base64!" },
  ];
  broker.write(rawPlugin("camera"));
  await load(broker, "camera");
  const input = JSON.stringify({ _content });
  const { code, stdout, stderr } = await broker.cli([
    "call",
    "camera.echo",
    "--input",
    input,
    "--save",
    "a/b",
  ]);
  const path = join(realpathSync(broker.dir), "a/b/image.png");
  expect(JSON.parse(stdout)).toEqual({ _content: [{ ...image, path }, _content[1]] });
  expect([...readFileSync(path)]).toEqual([1, 2, 3]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("/_content/1: its data is not base64")]);
});

test("an unknown tool names the nearest", async () => {
  const { code, stderr } = await broker.cli(["call", "shop.ordr", "count=1"]);
  expect(code).toBe(1);
  expect(stderr).toContain("shop.order");
});

test("Ctrl-C cancels the call in the plugin, after progress on stderr", async () => {
  const { cancelled } = await broker.call("shop.peek");
  const run = running(broker, ["call", "shop.wait"]);
  await expect.poll(() => run.stderr).toContain("[1/2] waiting red");
  run.child.kill("SIGINT");
  await run.closed;
  expect(run.stdout).toBe("");
  expect(run.stderr).not.toMatch(CONTROL);
  await expect.poll(() => broker.call("shop.peek")).toEqual({ cancelled: cancelled + 1 });
});

test("--timeout ends the call", async () => {
  const { code, stderr } = await broker.cli(["call", "shop.wait", "--timeout", "50ms"]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/error: .*50 ?ms/);
});

test("large output arrives whole, and a reader that leaves early is no error", async () => {
  expect(JSON.parse((await broker.cli(["call", "shop.large"])).stdout).text).toHaveLength(3_000_000);
  const run = running(broker, ["call", "shop.large"]);
  run.child.stdout.once("data", () => run.child.stdout.destroy());
  expect(await run.closed).toEqual([0, null]);
  expect(run.stderr).toBe("");
});

test("the list of tools has a description's first sentence, and `tools ID` all of it", async () => {
  expect((await broker.cli(["tools"])).stdout).toMatch(/^shop\.order +shop +Place an order\.$/m);
  expect((await broker.cli(["tools", "shop.order"])).stdout).toContain("at once.\nReturns are free.");
});

test("the example that `tools ID` shows works", async () => {
  const { stdout } = await broker.cli(["tools", "shop.order"]);
  expect(stdout).toContain('"minimum": 2');
  const example = /^Example:\n {2}tenon (.*)$/m.exec(stdout)[1];
  expect(JSON.parse((await broker.cli(example.split(" "))).stdout)).toEqual({ zip: "00000", count: 2 });
});

test("--json has the protos' names, with JSON text expanded", async () => {
  const tools = JSON.parse((await broker.cli(["tools", "--json"])).stdout);
  expect(tools.find(({ id }) => id === "shop.order").definition).toMatchObject({
    read_only: false,
    input_schema: { required: ["zip", "count"] },
    output_schema: null,
    examples: [],
  });
  const status = JSON.parse((await broker.cli(["status", "--json"])).stdout);
  expect(status.active_stack_id).toBe("default");
  expect(status.plugins.find(({ name }) => name === "shop").status).toEqual({ shelves: 3 });
});

test("a plugin's control characters never reach an error, a table or a log view", async () => {
  const views = [["call", "shop.noisy"], ["tools"], ["tools", "shop.noisy"], ["status"]];
  const results = await Promise.all(views.map((args) => broker.cli(args)));
  const log = running(broker, ["plugin", "logs", "-f", "shop"]);
  await expect.poll(() => log.stdout).toContain("logged red");
  for (const { stdout, stderr } of [...results, log]) {
    expect(stdout + stderr).toContain("red");
    expect(stdout + stderr).not.toMatch(CONTROL);
  }
});

test("memory search finds a note, with its source", async () => {
  await broker.cli(["call", "shop.remember", "text=Green tea sells best"]);
  const { stdout } = await broker.cli(["memory", "search", "which", "tea?"]);
  expect(stdout).toMatch(/^[0-9a-f-]{36} +note +plugin:shop +\S+Z +Green tea sells best$/m);
  expect((await broker.cli(["memory", "search", "tea", "--kind", "goal", "--json"])).stdout).toBe("[]\n");
});

test("trust is set and read, and 0 stays 0", async () => {
  await broker.cli(["trust", "set", "example.org", "news", "0", "--evidence", "made things up"]);
  const { stdout } = await broker.cli(["trust", "get", "example.org"]);
  expect(stdout).toMatch(/^news +0 +operator +\S+ +made things up$/m);
});
