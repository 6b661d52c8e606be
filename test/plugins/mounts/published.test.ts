import { execFileSync } from "node:child_process";
import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROOT, TestBroker, writeFiles } from "../../support/broker.js";
import { needs } from "../../support/toolchains.js";

const published = (name) => join(ROOT, "node_modules/@modelcontextprotocol", name, "dist/index.js");
const broker = new TestBroker({ config: { limits: { start_timeout: "100s" } } });

beforeAll(() => broker.start());
afterAll(() => broker.close());

async function mount(name, ...command) {
  const { code, stdout, stderr } = await broker.cli(["plugin", "add", "--mcp", name, "--", ...command]);
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/Permissions:?\s+none/);
  expect(stdout).not.toContain("warning");
}

/** The adapter leads a process group, which holds the server too. */
function processesOf(group) {
  const rows = execFileSync("ps", ["-A", "-o", "pid=,pgid=,stat="], { encoding: "utf8" }).trim().split("\n");
  const fields = rows.map((row) => row.trim().split(/\s+/));
  return fields
    .filter(([, pgid, stat]) => Number(pgid) === group && !stat.startsWith("Z"))
    .map(([pid]) => Number(pid));
}

async function expectSupervised(name, expectWorking) {
  await expectWorking();
  const first = await broker.plugin(name);
  const [server] = processesOf(first.pid).filter((pid) => pid !== first.pid);
  process.kill(server, "SIGKILL");
  await expect.poll(() => broker.plugin(name)).toMatchObject({ state: "active", restarts: 1 });
  await expectWorking();

  const second = await broker.plugin(name);
  expect(processesOf(second.pid)).toHaveLength(2);
  await broker.admin.unloadPlugin({ name });
  expect([...processesOf(first.pid), ...processesOf(second.pid)]).toEqual([]);
}

test("server-everything", needs("ps"), async () => {
  await mount("everything", process.execPath, published("server-everything"), "stdio");
  const { _content } = await broker.call("everything.get-tiny-image");
  expect(_content).toContainEqual(expect.objectContaining({ type: "image", mimeType: "image/png" }));
  const links = await broker.call("everything.get-resource-links", { count: 1 });
  const { uri } = links._content.find(({ type }) => type === "resource_link");
  expect((await broker.call("everything.resources/read", { uri })).contents).toMatchObject([{ uri }]);
  expect((await broker.call("everything.trigger-elicitation-request")).text).toMatch(/declined/);
  const weather = await broker.call("everything.get-structured-content", { location: "Chicago" });
  expect(weather.temperature).toBeTypeOf("number");
  await expect(broker.call("everything.get-sum", { a: "1" })).rejects.toMatchObject({
    reason: "INVALID_INPUT",
  });
  await expectSupervised("everything", async () =>
    expect((await broker.call("everything.echo", { message: "héllo" })).text).toBe("Echo: héllo"),
  );
});

test("server-filesystem, with a path relative to where it was added", needs("ps"), async () => {
  writeFiles(broker.dir, { "notes/a.txt": "first" });
  const path = (name) => join(realpathSync(broker.dir), "notes", name);
  await mount("files", process.execPath, published("server-filesystem"), "notes");
  await broker.call("files.write_file", { path: path("b.txt"), content: "second" });
  expect(readFileSync(path("b.txt"), "utf8")).toBe("second");
  await expect(broker.call("files.read_text_file", { path: path("c.txt") })).rejects.toThrow("ENOENT");
  await expectSupervised("files", async () =>
    expect((await broker.call("files.read_text_file", { path: path("a.txt") })).content).toBe("first"),
  );
});

describe("Python", needs("python3", "ps"), () => {
  beforeAll(() => {
    execFileSync("make", ["--silent", ".tools/mcp-servers/installed.txt"], { cwd: ROOT });
  }, 300_000);

  test("a server on the SDK, which judges its own formats and patterns", async () => {
    await mount(
      "clinic",
      join(ROOT, ".tools/mcp-servers/bin/python"),
      join(import.meta.dirname, "python_server.py"),
    );
    expect(await broker.call("clinic.book", { name: "Müller" })).toMatchObject({ at: "2026-03-01T08:15:00" });
    await expect(broker.call("clinic.book", { name: "two words" })).rejects.toMatchObject({
      reason: "TOOL_FAILED",
    });
    const { contents } = await broker.call("clinic.resources/read", { uri: "clinic://rooms/7" });
    expect(contents).toMatchObject([{ text: "Room 7" }]);
    const { messages } = await broker.call("clinic.prompts/get", {
      name: "greet",
      arguments: { name: "all" },
    });
    expect(messages).toMatchObject([{ content: { text: "Greet all" } }]);
    expect(await broker.call("clinic.server/instructions")).toEqual({
      instructions: "Book before you come.",
    });
  });

  test("mcp-server-time", async () => {
    await mount(
      "time",
      join(ROOT, ".tools/mcp-servers/bin/python"),
      "-m",
      "mcp_server_time",
      "--local-timezone=UTC",
    );
    await expectSupervised("time", async () => {
      const input = { source_timezone: "UTC", time: "12:00", target_timezone: "Asia/Tokyo" };
      expect((await broker.call("time.convert_time", input)).target.datetime).toContain("T21:00");
    });
  });
});
