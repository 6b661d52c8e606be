import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { prepareBroker, ROOT } from "../../support/broker.js";
import { rawPlugin } from "../../support/raw-plugins.js";

/** Verifies with no daemon running, and gives each check's result by name. */
async function verify(files, { path = "trial", args = [], env = {} } = {}) {
  const broker = prepareBroker({ files });
  const scratch = join(broker.dir, "tmp");
  mkdirSync(scratch);
  const cwd = existsSync(broker.home.root) ? broker.home.root : broker.dir;
  const run = await broker.cli(["plugin", "verify", path, "--json", ...args], {
    cwd,
    env: { TMPDIR: scratch, ...env },
  });
  expect(readdirSync(scratch).filter((entry) => entry.startsWith("tenon-"))).toEqual([]);
  const results = run.stdout ? JSON.parse(run.stdout) : [];
  const having = (outcome) =>
    results.filter((result) => result.outcome === outcome).map(({ check }) => check);
  const problems = Object.fromEntries(
    results.map(({ check, findings }) => [check, findings.map(({ problem }) => problem).join("\n")]),
  );
  for (const { remedy } of results.flatMap(({ findings }) => findings)) expect(remedy).toMatch(/\w+ \w+/);
  return { ...run, cwd, having, problems };
}

const trial = (script, manifest = {}) => rawPlugin("trial", script, manifest, "trial");

/** Changes each batch before the raw plugin reads it. */
const tamper = (change) => `
  const stub = plugin.channel.stub.bind(plugin.channel);
  plugin.channel.stub = (service) => ({
    attach: () => stub(service).attach().on("data", (batch) => { ${change} }),
  });`;

test("the shelf example passes every check", async () => {
  const { code, having } = await verify({}, { path: join(ROOT, "plugins/examples/shelf") });
  expect(having("passed")).toEqual([
    ...["manifest", "build", "handshake", "activate", "schemas", "health", "status"],
    ...["unknown requests", "id-0 messages", "batches", "deactivate", "exit"],
  ]);
  expect(code).toBe(0);
});

test("a plugin gets its config, secrets, dependencies and services, and no tool is called", async () => {
  const files = {
    ...rawPlugin("ledger"),
    "trial/plugin.yaml": `
      node: index.mjs
      depends: { ledger: ^1 }
      config_schema: { required: [zip], properties: { zip: { type: string } } }`,
    "trial/index.mjs": `
      import { writeFileSync } from "node:fs";
      import { definePlugin, tool } from "tenon-sdk";
      export default definePlugin({
        name: "trial",
        version: "1.0.0",
        tools: { mark: tool({ run: () => writeFileSync("called", "") }) },
        async activate(context) {
          if (context.getConfig("zip") !== "123") throw new Error("no config");
          if (!(await context.note("Activated"))) throw new Error("no stack");
        },
        health: (context) => ({ healthy: false, message: "the key is " + context.getSecret("API_KEY") }),
      });`,
  };
  const args = ["--config", "zip=123", "--secret", "API_KEY", "--plugins", "plugins"];
  const { code, cwd, having, problems } = await verify(files, { args, env: { API_KEY: "open sesame" } });
  expect([code, having("failed"), having("warned")]).toEqual([0, [], ["health"]]);
  expect(problems.health).toContain("the key is [secret]");
  expect(existsSync(join(cwd, "trial/called"))).toBe(false);
});

describe("a plugin that does not start", () => {
  test.each([
    ["manifest", { "trial/plugin.yaml": "comand: [x]" }, /comand/],
    ["build", trial("", { build: ["sh", "-c", "echo no compiler; exit 2"] }), /code 2.*no compiler/s],
    ["handshake", trial("plugin.hello.protocolVersion = 2"), /protocol version 2/],
    ["activate", trial(`plugin.on.activate = () => { throw new Error("no ledger") }`), /no ledger/],
  ])("fails %s, and nothing after it passes", async (check, files, problem) => {
    const { code, having, problems } = await verify(files);
    expect([code, having("failed")]).toEqual([1, [check]]);
    expect(problems[check]).toMatch(problem);
    expect(having("passed")).not.toContain("exit");
  });
});

describe("a plugin that starts", () => {
  const onUnknown = (act) => tamper(`for (const { id, body } of batch.messages) if (!body.case) { ${act} }`);
  test.each([
    {
      script: `
        plugin.definitions.echo = { inputSchemaJson: '{"type":"nope"}' };
        plugin.definitions.info = { outputSchemaJson: '{"type":"array"}' };
        plugin.on.onStatus = () => ({ case: "resultJson", value: "[]" });
        plugin.on.deactivate = () => process.exit(0);
        ${onUnknown(`if (id === 0) plugin.send(0, { case: "failure", value: { code: 12 } })`)}`,
      expected: {
        schemas: /trial\.echo was left out.*output schema of info allows no object/s,
        status: /not a JSON object/,
        "id-0 messages": /answered a message with id 0 that it does not know with failure/,
        deactivate: /exited with code 0/,
      },
    },
    {
      script: `
        plugin.on.healthCheck = () => ({ case: "resultJson", value: "{}" });
        plugin.on.undefined = () => { throw new Error("what?") };
        plugin.on.cancel = () => process.exit(7);`,
      expected: {
        health: /answered with result_json/,
        "unknown requests": /failure of code 2 \(what\?\)/,
        "id-0 messages": /After a cancel.*exited with code 7/,
      },
    },
    {
      script: `plugin.onEnd = () => {}; ${tamper("batch.messages.length = 1")}`,
      expected: { batches: /Of 8 requests in one batch it left 7 open/, exit: /still ran 3000 ms after/ },
    },
  ])("fails only the checks that it breaks: $expected", async ({ script, expected }) => {
    const { code, having, problems } = await verify(trial(script), { args: ["--timeout", "3s"] });
    expect([code, having("failed"), having("skipped")]).toEqual([1, Object.keys(expected), []]);
    for (const [check, problem] of Object.entries(expected)) expect(problems[check]).toMatch(problem);
  });
});

test("a secret given as an argument is refused, and not repeated", async () => {
  const { code, stderr } = await verify(trial(""), { args: ["--secret", "KEY=hunter2"] });
  expect(code).toBe(2);
  expect(stderr).not.toContain("hunter2");
});
