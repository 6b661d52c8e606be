import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { verify as runVerify } from "../../../broker/cli/local/verify/command.js";
import { reportFailure } from "../../../broker/cli/terminal/failure.js";
import { prepareBroker, ROOT } from "../../support/broker.js";
import { rawPlugin } from "../../support/raw-plugins.js";

/** Runs the command's function in this process, which has the daemon's code loaded already. */
async function inProcess(path, flags, env) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const run = { code: 0, stdout: "", stderr: "" };
  const spies = ["stdout", "stderr"].map((name) =>
    vi.spyOn(process[name], "write").mockImplementation((text, written) => {
      run[name] += text;
      written?.();
      return true;
    }),
  );
  await runVerify(path, { json: true, timeout: 10_000, ...flags }).catch((error) => {
    run.code = reportFailure(error);
  });
  for (const spy of spies) spy.mockRestore();
  vi.unstubAllEnvs();
  return run;
}

/** Verifies with no daemon running, and gives each check's result by name. With `args` it runs `tenon` itself. */
async function verify(files, { path = "trial", flags = {}, args = undefined, env = {} } = {}) {
  const broker = prepareBroker({ files });
  const scratch = join(broker.dir, "tmp");
  mkdirSync(scratch);
  const cwd = existsSync(broker.home.root) ? broker.home.root : broker.dir;
  const run = args
    ? await broker.cli(["plugin", "verify", path, "--json", ...args], {
        cwd,
        env: { TMPDIR: scratch, ...env },
      })
    : await inProcess(resolve(cwd, path), flags, { TMPDIR: scratch, TENON_HOME: broker.home.root });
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
  const args = ["--config", "zip=123", "--secret", "API_KEY", "--plugins", "plugins", "--timeout", "20s"];
  const { code, cwd, having, problems } = await verify(files, { args, env: { API_KEY: "open sesame" } });
  expect([code, having("failed"), having("warned")]).toEqual([0, [], ["health"]]);
  expect(problems.health).toContain("the key is [secret]");
  expect(existsSync(join(cwd, "trial/called"))).toBe(false);
  expect(problems.schemas).toBe("These tools have no examples, so they are not called: trial.mark");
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
    const { code, having, problems } = await verify(trial(script), { flags: { timeout: 3000 } });
    expect([code, having("failed"), having("skipped")]).toEqual([1, Object.keys(expected), []]);
    for (const [check, problem] of Object.entries(expected)) expect(problems[check]).toMatch(problem);
  });
});

test("a secret given as an argument is refused, and not repeated", async () => {
  const { code, stderr } = await verify(trial(""), { flags: { secret: ["KEY=hunter2"] } });
  expect(code).toBe(2);
  expect(stderr).not.toContain("hunter2");
});

describe("a plugin whose tools declare examples", () => {
  /** `declare(name, run, definition)` adds a tool, whose example is {} unless it says otherwise. */
  const withTools = (script, manifest) =>
    trial(
      `const declare = (name, run, { examples = [{}], ...definition } = {}) => {
        plugin.tools[name] = run;
        plugin.definitions[name] = { examplesJson: examples.map((each) => JSON.stringify(each)), ...definition };
      };
      const report = (id, done, total) => plugin.send(id, { case: "progress", value: { done, total } });
      const cancels = new Map();
      plugin.on.cancel = ({ requestId }) => void cancels.get(requestId)?.();
      const cancelOf = (id) => new Promise((resolve) => cancels.set(id, resolve));
      /** For a tool whose first call ends by itself, and whose second waits for its cancel. */
      const onSecondCall = (act) => {
        let calls = 0;
        return (_input, { id }) => (++calls === 1 ? {} : cancelOf(id).then(act));
      };
      ${script}`,
      manifest,
    );

  test("has them called with defaults and services, and then cancelled, and no other tool", async () => {
    const script = `
      const record = (line) => fs.appendFileSync("calls", line + "\\n");
      let calls = 0;
      declare("count", async (_input, { id, inputJson, context }) => {
        record(inputJson);
        const cancelled = cancelOf(id);
        report(id, 1, 2);
        if (++calls === 3) {
          await cancelled;
          record("cancelled");
          throw { code: 1, message: "cancelled" };
        }
        const request = { tool: "trial.echo", inputJson: '{"n":2}', parentCallId: context.callId };
        return (await plugin.channel.stub(ToolService).callTool(request)).outputJson;
      }, {
        examples: [{}, { to: 5 }],
        inputSchemaJson: '{"properties":{"to":{"default":3}}}',
        outputSchemaJson: '{"required":["n"]}',
      });`;
    const { code, cwd, having, problems } = await verify(withTools(script, { permissions: ["tools.call"] }));
    expect([code, having("warned"), having("skipped")], JSON.stringify(problems)).toEqual([0, [], []]);
    expect(having("passed")).toEqual(
      expect.arrayContaining(["calls", "progress", "cancellation", "requests"]),
    );
    expect(readFileSync(join(cwd, "trial/calls"), "utf8")).toBe('{"to":3}\n{"to":5}\n{"to":3}\ncancelled\n');
    expect(problems.schemas).toMatch(
      /no examples, so they are not called: trial.echo, trial.info, trial.exit/,
    );
  });

  test("fails for each wrong example, answer and progress, even after a crash", async () => {
    const script = `
      declare("picky", () => process.exit(9), { examples: [{}, [1]], inputSchemaJson: '{"required":["a"]}' });
      declare("crash", () => process.exit(4));
      declare("shape", () => ({}), { outputSchemaJson: '{"required":["sum"]}' });
      declare("refuse", () => { throw { code: 1, message: "not today" } });
      declare("count", (_input, { id }) => {
        for (const done of [3, 1, NaN]) report(id, done, 2);
        // One batch, since verify waits only a moment for what follows an answer.
        const result = { id, body: { case: "resultJson", value: "{}" } };
        const progress = { id, body: { case: "progress", value: { done: 2, total: 2 } } };
        plugin.stream.write({ messages: [result, progress, result] });
        return never;
      });`;
    const { code, having, problems } = await verify(withTools(script));
    expect([code, having("failed")]).toEqual([1, ["schemas", "calls", "progress", "cancellation"]]);
    expect(problems.schemas).toMatch(/Example 1 of trial.picky was left out.*"a".*Example 2 of trial.picky/s);
    expect(problems.calls).not.toContain("picky");
    expect(problems.calls).toMatch(/trial.crash.*code 4.*trial.shape gave a bad output.*"sum".*not today/s);
    expect(problems.calls).toMatch(/trial.count, it sent result_json that answers no open request/);
    expect(problems.progress).toMatch(/NaN of 2.*3 of 2.*went back to 1 of 2.*progress for no open request/s);
    expect(problems.cancellation).toMatch(
      /^[^\n]*trial.count, it sent result_json that answers no open request$/,
    );
  });

  test("fails for a cancel that it leaves unanswered, and is warned of another code", async () => {
    const script = `
      declare("coded", onSecondCall(() => { throw { code: 13, message: "aborted" } }));
      declare("deaf", onSecondCall(() => never));`;
    const { having, problems } = await verify(withTools(script), { flags: { timeout: 2000 } });
    expect(having("failed")).toEqual(["cancellation"]);
    expect(problems.cancellation).toMatch(
      /trial.coded.*code 13.*trial.deaf, it gave no answer within 2000 ms/s,
    );
  });

  test("fails for a request with a stale call or without its permission, even if the tool hides that", async () => {
    const files = {
      "trial/plugin.yaml": "{ node: index.mjs, permissions: [memory.write, 'tools.call:trial.kept'] }",
      "trial/index.mjs": `
        import { definePlugin, tool } from "tenon-sdk";
        let background, first;
        const quiet = (ask) => tool({
          examples: [{}],
          async run(_input, context) {
            await ask(context).catch(() => {});
            return {};
          },
        });
        export default definePlugin({
          name: "trial",
          version: "1.0.0",
          activate(context) { background = context; },
          tools: {
            proper: quiet((context) => { first ??= context; return context.note("a"); }),
            stale: quiet(() => first.note("c")),
            missing: quiet(() => background.note("d")),
            greedy: quiet((context) => context.getGoals()),
            nested: quiet((context) => context.tools.call("trial.other", {})),
          },
        });`,
    };
    const { having, problems } = await verify(files);
    expect(having("failed"), JSON.stringify(problems)).toEqual(["requests"]);
    expect(problems.requests.split("\n")).toEqual([
      "For trial.stale, it sent WriteMemories with a tenon-call that names no open call",
      "During a call of trial.missing, it sent WriteMemories without tenon-call",
      expect.stringMatching(/^For trial.greedy, .* lacks the permission memory.read$/),
      expect.stringMatching(/^For trial.nested, .* lacks the permission tools.call:trial.other$/),
    ]);
  });

  test("fails for a call that outlasts the tool's own timeout", async () => {
    const script = `declare("late", (_input, { id }) => cancelOf(id), { timeoutMs: 50 });`;
    const { having, problems } = await verify(withTools(script));
    expect(having("failed")).toEqual(["calls"]);
    expect(problems.calls).toMatch(/trial.late, it gave no answer within 50 ms/);
  });
});
