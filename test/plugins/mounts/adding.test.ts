import { readdirSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { TestBroker, writeFiles } from "../../support/broker.js";

const SERVER = join(import.meta.dirname, "server.js");
const variable = (name) => `\${${name}}`;
const broker = new TestBroker({
  env: { OUTER: "from-the-daemon" },
  config: { limits: { start_timeout: "100s" } },
});

beforeAll(() => broker.start());
afterAll(() => broker.close());

test("--from mounts what it can, and leaves the credentials where they are", async () => {
  const good = {
    command: process.execPath,
    args: [SERVER, variable("workspaceFolder"), 8080, "--api-key", "credential-one"],
    cwd: "work",
    env: { API_KEY: "credential-two", PORT: 1, INNER: variable("env:OUTER") },
    envFile: ".env",
  };
  const text = `\ufeff{ // VS Code's\r\n"servers": {
    "empty": {},
    "off": { "command": "nothing", "disabled": true },
    "My Café/Server": ${JSON.stringify(good)},\r\n},}`;
  writeFiles(broker.dir, {
    "app/.vscode/mcp.json": text,
    "app/work/keep": "",
    "app/.env": "MORE=credential-three\r\n",
  });

  const { code, stderr } = await broker.cli(["plugin", "add", "--from", "app/.vscode/mcp.json"]);
  expect(stderr).toContain('"empty" failed: it has neither "command" nor "url"');
  expect(stderr).toContain('Skipping "off"');
  expect(stderr).toMatch(/Not copied, but read from .*mcp\.json at each start: .*API_KEY/);
  expect(stderr).toContain("1 of 3 servers failed");
  expect(code).toBe(1);

  await broker.stop();
  const files = readdirSync(broker.home.root, { recursive: true, withFileTypes: true }).filter((file) =>
    file.isFile(),
  );
  for (const file of files)
    expect(readFileSync(join(file.parentPath, file.name), "latin1")).not.toContain("credential-");

  await broker.start();
  const app = join(realpathSync(broker.dir), "app");
  expect(await broker.call("my-cafe-server.env")).toMatchObject({
    env: { API_KEY: "credential-two", PORT: "1", INNER: "from-the-daemon", MORE: "credential-three" },
    argv: [process.execPath, SERVER, app, "8080", "--api-key", "credential-one"],
    cwd: join(app, "work"),
  });
  await broker.admin.removePlugin({ name: "my-cafe-server" });
  expect(readFileSync(broker.home.configFile, "utf8")).not.toContain("mcp.json");
});

test("a missing secret is named, and the server loads once it is set", async () => {
  const flags = ["--mcp", "keyed", "--env", `API_KEY=${variable("secret:KEY")}`];
  const { stderr } = await broker.cli(["plugin", "add", ...flags, "--", process.execPath, SERVER]);
  expect(stderr).toContain("tenon secret set keyed KEY");
  await broker.admin.setPluginSecret({ name: "keyed", key: "KEY", value: "given-later" });
  await broker.cli(["plugin", "load", "keyed"]);
  expect((await broker.call("keyed.env")).env.API_KEY).toBe("given-later");
});

test.each([
  [["--mcp", "typo", "--", "no-such-program"], "no-such-program was not found on the daemon's PATH"],
  [["--mcp", "dies", "--", process.execPath, "-e", "console.error('no database')"], "no database"],
  [["--mcp", "Bad Name", "--", "x"], "cannot be a plugin's name"],
  [["--from", "cut.json"], "cut.json:2:7: not valid JSON"],
])("plugin add %j names the cause", async (args, cause) => {
  writeFiles(broker.dir, { "cut.json": '{"mcpServers": {\n  "a" {' });
  const { code, stderr } = await broker.cli(["plugin", "add", ...args]);
  expect(stderr).toContain(cause);
  expect(code).not.toBe(0);
});

test.each([
  ["{}", 'exactly one of "command" and "url"'],
  ["{ url: ftp://host }", "begins with http"],
  ["{ command: [x], headers: { A: b } }", '"headers" go with "url"'],
  ["{ comand: [x] }", "command"],
])("the manifest with mcp: %s is refused", async (section, cause) => {
  writeFiles(broker.dir, { "bad/plugin.yaml": `name: bad\nmcp: ${section}\n` });
  const events = broker.admin.addPlugin({ source: { case: "path", value: join(broker.dir, "bad") } });
  await expect(events[Symbol.asyncIterator]().next()).rejects.toThrow(
    new RegExp(`plugin.yaml:2: .*${cause}`),
  );
});
