import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { holdsArguments } from "../../../dist/broker/base/command-line.js";
import { secretsIn } from "../../../dist/broker/base/mounts/client-entry.js";
import { addFromFile, serverOf } from "../../../dist/broker/cli/client/plugin-mount.js";
import { readManifest } from "../../../dist/broker/plugins/manifest/manifest.js";
import { TestBroker, writeFiles } from "../../support/broker.js";

const dir = realpathSync(mkdtempSync(join(tmpdir(), "tenon-clients-")));
const variable = (name) => `\${${name}}`;
const secret = (key) => variable(`secret:${key}`);
const URL = "https://example.com/mcp";

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});
afterAll(() => rmSync(dir, { recursive: true }));

/** What `--from` would send to the daemon, by plugin name, with the secrets that the daemon would then read. */
async function mountsOf(name, content, named = []) {
  writeFiles(dir, { [name]: typeof content === "string" ? content : JSON.stringify(content) });
  let said = "";
  vi.spyOn(process.stderr, "write").mockImplementation((text, done) => {
    said += text;
    if (typeof done === "function") done();
    return true;
  });
  const mounts = {};
  await addFromFile(join(dir, name), named, async ({ name, secretsFrom, ...server }) => {
    const secrets = secretsFrom ? secretsIn(secretsFrom).map(([key, read]) => [key, read()]) : [];
    mounts[name] = { ...server, secrets: Object.fromEntries(secrets), from: secretsFrom?.server };
  }).catch((error) => {
    said += error.message;
  });
  return { mounts, said };
}

describe("Claude Code", () => {
  const [app, web] = [join(dir, "app"), join(dir, "web")];
  const keyed = (KEY) => ({ type: "stdio", command: "db", args: [], env: { KEY } });
  const file = {
    mcpServers: { db: keyed("of-the-user") },
    projects: {
      [app]: {
        mcpServers: { db: keyed("of-app"), git: keyed("a"), off: keyed("") },
        disabledMcpServers: ["off"],
      },
      [web]: { mcpServers: { git: keyed("b"), solo: keyed(variable("TENON_UNSET:-fallback")) } },
      "/other": { allowedTools: [] },
    },
  };

  test("each project's servers keep their own folder and credentials", async () => {
    writeFiles(dir, { "app/keep": "" });
    const { mounts, said } = await mountsOf(".claude.json", file);
    expect(Object.keys(mounts)).toEqual(["db", "db-app", "git-app", "git-web", "solo"]);
    expect(mounts).toMatchObject({
      db: { cwd: dir, secrets: { KEY: "of-the-user" }, from: "db" },
      "db-app": { cwd: app, secrets: { KEY: "of-app" }, from: `db@${app}` },
      solo: { cwd: dir, secrets: { KEY: "fallback" }, from: `solo@${web}` },
    });
    expect(said).toContain(`its project's folder does not exist, so it runs in ${dir}`);
  });

  test("a name is enough unless only projects share it", async () => {
    const { mounts, said } = await mountsOf(".claude.json", file, ["db", "solo", "git", `git@${web}`]);
    expect(Object.keys(mounts)).toEqual(["db", "solo", "git-web"]);
    expect(said).toContain(`name one of git@${app}, git@${web}`);
  });
});

test("Zed's servers are read in both of its forms, and literally", async () => {
  const { mounts, said } = await mountsOf("app/.zed/settings.json", {
    context_servers: {
      flat: { source: "custom", command: "a", args: [variable("HOME")], env: { KEY: variable("HOME") } },
      nested: { command: { path: " b ", args: ["x"], env: { KEY: "k" } }, settings: {} },
      remote: { url: URL, headers: { Authorization: "Bearer t" } },
      off: { command: "c", enabled: false },
      extension: { settings: { token: "t" } },
    },
  });
  expect(Object.keys(mounts)).toEqual(["flat", "nested", "remote"]);
  expect(mounts).toMatchObject({
    flat: { command: ["a", variable("HOME")], cwd: join(dir, "app"), secrets: { KEY: variable("HOME") } },
    nested: { command: ["b", "x"], env: { KEY: secret("KEY") }, secrets: { KEY: "k" } },
    remote: { url: URL, secrets: { Authorization: "Bearer t" } },
  });
  expect(said).toContain('"extension" failed: a Zed extension starts it');
});

test("opencode's servers take variables and files", async () => {
  vi.stubEnv("BASE", "https://example.com");
  writeFiles(dir, { "key.txt": "from-a-file\n" });
  const { mounts } = await mountsOf("opencode.jsonc", {
    mcp: {
      servers: {
        type: "local",
        command: ["a", "-y", "{env:BASE}"],
        environment: { KEY: "{file:key.txt}", NONE: "{env:TENON_UNSET}" },
      },
      remote: {
        type: "remote",
        url: "{env:BASE}/mcp",
        headers: { Key: "is {file:./key.txt}" },
        oauth: false,
      },
      off: { type: "local", command: ["b"], enabled: false },
    },
  });
  expect(Object.keys(mounts)).toEqual(["servers", "remote"]);
  expect(mounts).toMatchObject({
    servers: {
      command: ["a", "-y", secret("args.1")],
      secrets: { "args.1": "https://example.com", KEY: "from-a-file", NONE: "" },
    },
    remote: { url: secret("url"), secrets: { url: URL, Key: "is from-a-file" } },
  });
});

test("other clients' settings under mcp are not servers", async () => {
  const mcp = {
    servers: { command: { command: "a" } },
    inputs: [],
    discovery: { enabled: true },
    allowed: ["a"],
  };
  const { mounts, said } = await mountsOf("settings.json", { mcp });
  expect(Object.keys(mounts)).toEqual(["command"]);
  expect(said).not.toContain("failed");
});

test("Codex's servers take variables by name", async () => {
  vi.stubEnv("TOKEN", "t0ken");
  const { mounts, said } = await mountsOf(
    "app/.codex/config.toml",
    `model = "m"
    [mcp_servers."My Server"]
    command = "a"
    args = ['${variable("TOKEN")}', 9007199254740993]
    cwd = "work"
    env_vars = ["TOKEN", { name = "TENON_UNSET" }, "MODE"]
    disabled_tools = ["drop"]
    [mcp_servers."My Server".env]
    MODE = "live"
    [mcp_servers.remote]
    url = "${URL}"
    bearer_token_env_var = "TOKEN"
    http_headers = { Region = "eu", Key = "fixed" }
    env_http_headers = { Key = "TOKEN", Region = "TENON_UNSET" }
    [mcp_servers.off]
    command = "b"
    enabled = false`,
  );
  expect(Object.keys(mounts)).toEqual(["my-server", "remote"]);
  expect(mounts).toMatchObject({
    "my-server": {
      command: ["a", variable("TOKEN"), "9007199254740993"],
      cwd: join(dir, "app/work"),
      secrets: { TOKEN: "t0ken", TENON_UNSET: "", MODE: "live" },
    },
    remote: {
      headers: { Authorization: secret("Authorization") },
      secrets: { Authorization: "Bearer t0ken", Key: "t0ken", Region: "eu" },
    },
  });
  expect(said).toContain('its "disabled_tools" is not applied');
});

test.each([
  ["a.toml", '[mcp_servers.a]\nenv = { KEY = credential }\ncommand = "a"', "a.toml:2:15: not valid TOML"],
  ["a.toml", 'model = "m"', "has no section that lists servers: mcpServers"],
  [
    "a.txt",
    `[mcp_servers.a]\nurl = "${URL}"\nbearer_token_env_var = "TENON_UNSET"`,
    "TENON_UNSET is not set",
  ],
  ["a.toml", '[mcp_servers.a]\ncommand = "npx a --key credential"', 'its own item of "args"'],
  ["a.json", { mcpServers: { a: { command: "npx -y @a/b" } } }, 'its own item of "args"'],
  ["a.json", { mcp: { a: { type: "local", command: "npx a" } } }, 'its own item of "command"'],
])("%s with %j names the cause, and no credential", async (name, content, cause) => {
  const { mounts, said } = await mountsOf(name, content);
  expect(mounts).toEqual({});
  expect(said).toContain(cause);
  expect(said).not.toContain("credential");
});

describe("a command with its arguments in one string", () => {
  test.each([
    ["uvx some-server", true],
    ["./run.sh data/notes", true],
    ["/absent/npx -y a", true],
    ["./My Tools/run - old", false],
    ["./to be/built", false],
    ["npx", false],
  ])("%s: %s", (program, expected) => {
    writeFiles(dir, { "run.sh": "", "My Tools/run - old": "" });
    expect(holdsArguments(program, dir)).toBe(expected);
  });

  test("gets a hint after --mcp", () => {
    expect(() => serverOf("a", ["npx -y @a/b"], {})).toThrow("Leave out the quotes");
  });

  test.each(["mcp: { command: npx -y a }", 'mcp: { command: ["npx -y a"] }', "command: node a.js"])(
    "gets a hint in the manifest %s",
    (yaml) => {
      writeFiles(dir, { "plugin/plugin.yaml": yaml });
      expect(() => readManifest(join(dir, "plugin"))).toThrow(
        /plugin.yaml:1: .*each argument as its own item/,
      );
    },
  );
});

test("a server from Codex's file mounts, and its old schema is checked as it means", async () => {
  const broker = new TestBroker({
    env: { OUTER: "of-the-daemon" },
    config: { limits: { start_timeout: "100s" } },
  });
  onTestFinished(() => broker.close());
  await broker.start();
  writeFiles(broker.dir, {
    "config.toml": `[mcp_servers.old]
      command = ${JSON.stringify(process.execPath)}
      args = [${JSON.stringify(join(import.meta.dirname, "old_schema_server.js"))}, "two words"]
      env = { KEY = "credential" }
      env_vars = ["OUTER", "TENON_UNSET"]`,
  });
  expect(await broker.cli(["plugin", "add", "--from", "config.toml"])).toMatchObject({ code: 0 });
  expect(await broker.call("old.env", { n: 1 })).toMatchObject({
    env: { KEY: "credential", OUTER: "of-the-daemon" },
    args: ["two words"],
  });
  await expect(broker.call("old.env", { n: 0 })).rejects.toThrow("/n: must be > 0");
  await expect(broker.call("old.env", {})).rejects.toThrow('"n" is missing');
  expect(readFileSync(broker.home.configFile, "utf8")).toMatch(/secrets_from:[\s\S]*config\.toml/);
});
