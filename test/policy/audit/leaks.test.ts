import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { inspect } from "node:util";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { stringify } from "yaml";
import { AuditService } from "#gen/audit";
import { OperationService } from "#gen/operations";
import { WorkflowService } from "#gen/workflows";
import { ROOT, TestBroker } from "../../support/broker.js";
import { rawPlugin } from "../../support/raw-plugins.js";

/** Each has "zqx" at its start and its end, which no escaping changes, so that any leak of either is found. */
const SECRETS = { ENV: "zqx-env/<a&b>-zqx", FILE: "zqx-first-line\nlast-line-zqx", SET: `zqx"it's"\\é-zqx` };
const CONTROLS = "A\x1b]0;title\x07\x1b[2J\x1bc\x9b2J\r\b\x7f\u202eZ";
const ACTIVE = /[^\P{Cc}\t\n]|\u202e/u;
const LINE_BYTES = 400;

/** Says all its secrets, and some control characters, wherever a plugin can say anything. */
const script = String.raw`
  const { inspect } = await import("node:util");
  const secrets = () => Object.values(plugin.context.secrets);
  const ascii = (text) => text.replace(/[^ -~]/g, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
  const controls = ${JSON.stringify(CONTROLS)};
  const said = () => controls + secrets().join(" ");
  const json = () => JSON.stringify({ [said()]: said() });
  plugin.hello.description = plugin.hello.version = controls;
  plugin.hello.capabilities = [controls];
  plugin.tools.print = async () => {
    for (const secret of secrets()) {
      const quoted = JSON.stringify(secret);
      console.log(secret, quoted, ascii(quoted), JSON.stringify(quoted), encodeURIComponent(secret), inspect(secret));
      for (let kept = 1; kept < 30; kept++) console.log("x".repeat(${LINE_BYTES} - kept) + quoted);
      process.stderr.write(secret.slice(0, 5));
      await sleep(20);
      process.stderr.write(secret.slice(5) + "\n");
    }
    console.log(controls + " printed");
  };
  plugin.tools.fail = (_, { id }) => {
    plugin.send(id, { case: "progress", value: { done: 1, message: said() } });
    const violations = [{ path: said(), message: said() }];
    plugin.send(id, { case: "failure", value: { code: 3, message: said(), reason: said(), violations, detailsJson: json() } });
    return never;
  };
  plugin.tools.keys = json;
  plugin.tools.garbage = () => secrets()[0];
  plugin.tools.crash = () => { console.error(said()); process.exit(1); };
  plugin.on.healthCheck = () => ({ case: "health", value: { healthy: true, message: said(), detailsJson: json() } });
  plugin.on.onStatus = plugin.on.onLoad = () => ({ case: "resultJson", value: json() });
  plugin.on.deactivate = () => { throw new Error(said()); };
  plugin.on.activate = () => {
    if (fs.existsSync(plugin.inHome("refuse"))) throw new Error(said());
    plugin.definitions.fail = {
      title: said(), description: said(), category: said(),
      inputSchemaJson: JSON.stringify({ type: "object", properties: { a: { description: said(), examples: [said()] } } }),
    };
    plugin.definitions.keys = { outputSchemaJson: '{"type":"object","additionalProperties":false}' };
    plugin.registration.commands = [{ name: "go", summary: said() }, { name: said() }];
    plugin.tools[said()] = () => {};
    return plugin.registered();
  };`;

const broker = new TestBroker({ files: rawPlugin("loose", script), env: { PLANTED: SECRETS.ENV } });
const source = { yaml: stringify({ name: "flow", steps: [{ id: "one", tool: "loose.fail" }] }) };
/** All that the daemon answered, and all that the command line printed. */
const answers = {};
const printed = {};

async function hear(name, answer) {
  const heard = [];
  try {
    if (answer instanceof Promise) heard.push(await answer);
    else for await (const message of answer) heard.push(message);
  } catch (error) {
    heard.push({ ...error, message: error.message });
  }
  answers[name] = inspect(heard, { depth: null, maxStringLength: null, maxArrayLength: null });
}

beforeAll(async () => {
  const file = join(broker.dir, "secret");
  writeFileSync(file, `${SECRETS.FILE}\n`);
  const plugins = { loose: { secrets: { ENV: { env: "PLANTED" }, FILE: { file } } } };
  const config = {
    log_level: "debug",
    limits: { max_log_line_bytes: LINE_BYTES, hook_timeout: "1m" },
    plugins,
  };
  broker.write({ "config.yaml": stringify(config) });
  await broker.start();
  const { admin, tools } = broker;
  await broker.cli(["secret", "set", "loose", "SET"], { stdin: SECRETS.SET });
  await hear("reload", admin.reloadPlugin({ name: "loose" }));
  await broker.call("loose.print");
  await hear("tools", tools.listTools({}));
  await hear("status", admin.getStatus({}));
  await hear("load", broker.memory.loadMemory({}));
  for (const name of ["fail", "keys", "garbage"])
    await hear(name, tools.streamTool({ tool: `loose.${name}` }));
  const operations = broker.stub(OperationService);
  const { id } = await operations.queueOperation({ tool: "loose.fail" });
  await hear("operation", operations.waitOperation({ id }));
  await hear(
    "workflow",
    broker.stub(WorkflowService).runWorkflow({ workflow: { case: "source", value: source } }),
  );
  writeFileSync(join(broker.dir, "flow.yaml"), source.yaml);
  await failureOf(admin.unloadPlugin({ name: CONTROLS }));
  const commands = [
    "status",
    "status --json",
    "tools",
    "tools loose.fail",
    "plugin logs loose -n 1000",
    "call loose.fail",
    `operation show ${id}`,
    "workflow run flow.yaml",
    "audit",
  ];
  await Promise.all(
    commands.map(async (command) => {
      const { stdout, stderr } = await broker.cli(command.split(" "));
      printed[command.replace(id, "ID")] = stdout + stderr;
    }),
  );
  broker.write({ refuse: "" });
  await hear("crash", tools.callTool({ tool: "loose.crash" }));
  await vi.waitFor(() => expect(JSON.stringify(broker.log)).toContain("exited with code 1"), 10_000);
  await hear("refusal to start", admin.reloadPlugin({ name: "loose" }));
  await hear("plugins", admin.listPlugins({}));
  await hear("audit", broker.stub(AuditService).listAuditRecords({}));
  await broker.stop();
}, 120_000);
afterAll(() => broker.close());

const failureOf = (promise) => expect(promise).rejects.toThrow();

function filesIn(dir) {
  const paths = readdirSync(dir, { recursive: true }).map((name) => join(dir, name));
  return paths.filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
}

test("no secret is in any answer, printout, log or file of the home", () => {
  const files = filesIn(broker.home.root).map((path) => [path, readFileSync(path, "latin1")]);
  expect(files.map(([path]) => path)).toEqual(
    expect.arrayContaining([broker.home.databaseFile, broker.home.daemonLogFile]),
  );
  const places = [
    ...Object.entries(answers),
    ...Object.entries(printed),
    ...files,
    ["stderr", JSON.stringify(broker.log)],
  ];
  expect(
    places.flatMap(
      ([place, text]) => text.match(/.{0,40}zqx.{0,20}/g)?.map((leak) => `${place}: ${leak}`) ?? [],
    ),
  ).toEqual([]);
});

test("the plugin's words did reach those places, masked", () => {
  const { audit: _, ...others } = answers;
  const { audit: __, ...views } = printed;
  const silent = [...Object.entries(others), ...Object.entries(views)].filter(
    ([, text]) => !text.includes("[secret]"),
  );
  expect(Object.fromEntries(silent)).toEqual({ crash: expect.stringContaining("PLUGIN_EXITED") });
});

test("no control character reaches a terminal, from the command line or the daemon's log", () => {
  const views = { ...printed, daemon: readFileSync(broker.home.daemonLogFile, "utf8") };
  for (const [view, text] of Object.entries(views)) {
    expect(text, view).not.toMatch(ACTIVE);
    expect(text, view).toContain("\\u202eZ");
  }
});

test("only the files that clean their text write to the standard streams", () => {
  const writers = filesIn(join(ROOT, "broker")).filter((path) =>
    /process\.std(out|err)\.(write|end)\b|(pipe|pipeline)\(.*process\.std(out|err)|: process\.std(out|err)[ ,]|"inherit"/.test(
      readFileSync(path, "utf8"),
    ),
  );
  expect(writers.map((path) => relative(join(ROOT, "broker"), path)).sort()).toEqual([
    "api/mcp/stdio.ts",
    "cli/client/workflow-run.ts",
    // It hands standard error to the daemon's log, which cleans each line.
    "cli/local/daemon.ts",
    "cli/terminal/output.ts",
    "cli/terminal/progress.ts",
    "cli/terminal/prompt.ts",
    // It gives ssh-keygen standard input only, for the passphrase of the key that signs.
    "plugins/install/signature.ts",
  ]);
});
