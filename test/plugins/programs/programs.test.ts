// biome-ignore-all lint/suspicious/noTemplateCurlyInString: a manifest names a secret in this way.
import { chmodSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { stringify } from "yaml";
import { readManifest } from "../../../broker/plugins/manifest/manifest.js";
import { startBroker, TestBroker, writeFiles } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { needs } from "../../support/toolchains.js";
import { install, isAlive, load, logOf, reaches, reload } from "../operator.js";

const BIG = "9007199254740993";
const sh = (script) => ({ run: ["sh", "-c", script] });
/** Leaves a child that ignores SIGTERM, and notes its pid. */
const LINGER = `trap '' TERM; sleep 600 & echo $! > "$TENON_DATA_DIR/new"; mv "$TENON_DATA_DIR/new" "$TENON_DATA_DIR/pid"`;
const SCRIPTS = {
  "good.sh": "#!/bin/sh\necho first\n",
  "crlf.sh": "#!/bin/sh\r\necho\r\n",
  "bom.sh": "\uFEFF#!/bin/sh\necho\n",
  "lost.sh": "#!/no/such/shell\n",
};
const TOOLS = {
  echo: {
    run: ["cat", "/dev/stdin"],
    title: "Echo",
    read_only: true,
    idempotent: true,
    timeout: "1m",
    input_schema: { description: "d".repeat(200_000), properties: { n: { maximum: BigInt(BIG) } } },
    output_schema: { type: "object" },
    examples: [{ n: BigInt(BIG) }],
  },
  literal: { run: ["echo", "$HOME; *"] },
  list: { run: ["echo", "[1]"] },
  torn: { run: ["echo", "{oops"] },
  env: { run: ["env"], env: { KEY: "k=${secret:key}" } },
  leak: { run: ["sh", "-c", 'echo "key $0" >&2; exit 1', "${secret:key}"] },
  fail: sh("seq 100000 >&2; echo the cause > /dev/stderr; exit 3"),
  crash: sh("kill -s SEGV $$"),
  flood: { run: ["yes"] },
  hang: sh(`${LINGER}; wait`),
  leave: sh(`${LINGER}; echo left`),
  missing: { run: ["./missing.sh"] },
  uninstalled: { run: ["no-such-program"] },
  plain: { run: ["./plugin.yaml"] },
  crlf_by_name: { run: ["sh", "crlf.sh"] },
  ...Object.fromEntries(Object.keys(SCRIPTS).map((file) => [file.slice(0, -3), { run: [`./${file}`] }])),
};

function writePrograms(broker, name, manifest, scripts = {}) {
  const dir = join(broker.home.pluginsDir, name);
  writeFiles(dir, { "plugin.yaml": stringify(manifest), ...scripts });
  for (const file of Object.keys(scripts)) chmodSync(join(dir, file), 0o755);
}

const broker = new TestBroker({
  config: {
    limits: { kill_timeout: "100ms", max_payload_bytes: 1_000_000 },
    plugins: { p: { config: { id: BigInt(BIG) } }, hog: { memory_limit: "150MiB" } },
  },
});
beforeAll(async () => {
  writePrograms(broker, "p", { version: "1.2.3", env: { SHARED: "yes" }, tools: TOOLS }, SCRIPTS);
  await broker.start();
});
afterAll(() => broker.close());

async function lingering(name = "p") {
  const file = join(broker.home.dataDir, name, "pid");
  await expect.poll(() => existsSync(file)).toBe(true);
  const pid = Number(readFileSync(file, "utf8"));
  rmSync(file);
  return pid;
}
const ends = (pid) => expect.poll(() => isAlive(pid)).toBe(false);

test("the manifest describes the plugin and its tools, with exact numbers and a schema of any size", async () => {
  expect(await broker.plugin("p")).toMatchObject({ version: "1.2.3", permissions: [], warnings: [] });
  const [{ definition }] = (await broker.tools.listTools({ id: "p.echo" })).tools;
  expect(definition).toMatchObject({
    title: "Echo",
    readOnly: true,
    idempotent: true,
    timeoutMs: 60_000,
    outputSchemaJson: '{"type":"object"}',
    examplesJson: [`{"n":${BIG}}`],
  });
  expect(definition.inputSchemaJson).toContain(`"maximum":${BIG}`);
});

test("an object on stdout is the output as written, and anything else is text", async () => {
  const inputJson = `{"n": ${BIG}, "text": "${"é".repeat(200_000)}"}`;
  expect((await broker.tools.callTool({ tool: "p.echo", inputJson })).outputJson).toBe(inputJson);
  expect(await broker.call("p.literal", { unread: "x".repeat(500_000) })).toEqual({ text: "$HOME; *\n" });
  expect(await broker.call("p.list")).toEqual({ text: "[1]\n" });
  expect(await broker.call("p.torn")).toEqual({ text: "{oops\n" });
});

test("a program gets the config and the secrets that it names, and no way back to the broker", async () => {
  expect((await failureOf(broker.call("p.env"))).message).toContain("tenon secret set p key");
  await broker.admin.setPluginSecret({ name: "p", key: "key", value: "hunter22" });
  const lines = (await broker.call("p.env")).text.split("\n");
  expect(lines).toEqual(expect.arrayContaining(["KEY=k=hunter22", "SHARED=yes"]));
  expect(lines.filter((line) => line.startsWith("TENON_")).sort()).toEqual([
    `TENON_CONFIG={"id":${BIG}}`,
    `TENON_DATA_DIR=${join(broker.home.dataDir, "p")}`,
  ]);
  expect((await failureOf(broker.call("p.leak"))).message).toBe("sh exited with code 1: key [secret]");
  await expect.poll(() => logOf(broker, "p")).toContain("INFO leak: key [secret]");
});

test("a failure has the exit and the end of stderr, and endless output is stopped", async () => {
  const error = await failureOf(broker.call("p.fail"));
  expect(error).toMatchObject({ reason: "TOOL_FAILED", detailsJson: '{"exit_code":3}' });
  expect(error.message).toMatch(/^sh exited with code 3: …\d+\n.*100000\nthe cause$/s);
  expect((await failureOf(broker.call("p.crash"))).message).toContain("was killed by SIGSEGV");
  expect((await failureOf(broker.call("p.flood"))).message).toContain("(limits.max_payload_bytes)");
});

test.each([
  ["missing", "./missing.sh was not found in the plugin's folder"],
  ["uninstalled", "no-such-program was not found on the PATH"],
  ["plain", "chmod +x"],
  ["crlf", "(CRLF)"],
  ["crlf_by_name", "crlf.sh has Windows line endings"],
  ["bom", "byte order mark"],
  ["lost", "the interpreter /no/such/shell"],
])("the call and the status say why %s cannot run", async (name, words) => {
  expect((await failureOf(broker.call(`p.${name}`))).message).toContain(words);
  const { plugins } = await broker.admin.getStatus({});
  expect(plugins.find((plugin) => plugin.name === "p").health.message).toContain(words);
});

test("nothing of a program's group outlives a cancel, its own exit or a killed plugin", async () => {
  const cancel = new AbortController();
  const cancelled = failureOf(broker.tools.callTool({ tool: "p.hang" }, { signal: cancel.signal }));
  const first = await lingering();
  cancel.abort();
  await Promise.all([cancelled, ends(first)]);

  expect(await broker.call("p.leave")).toEqual({ text: "left\n" });
  await ends(await lingering());

  const lost = failureOf(broker.call("p.hang"));
  const last = await lingering();
  // Once another call has been answered, the plugin is past starting this one.
  await broker.call("p.good");
  process.kill((await broker.plugin("p")).pid, "SIGKILL");
  expect((await lost).message).toContain("was killed by SIGKILL");
  await ends(last);
  await reaches(broker, "p", { state: "active", restarts: 1 });
});

test("after a version in which nothing can run, the earlier scripts run from their copy", async () => {
  writePrograms(broker, "p", { tools: { good: TOOLS.good } }, { "good.sh": SCRIPTS["crlf.sh"] });
  expect((await failureOf(reload(broker, "p"))).message).toMatch(/old version is running.*CRLF/s);
  expect(await broker.call("p.good")).toEqual({ text: "first\n" });
});

test("the memory limit counts a program's orphans too, and ends them", async () => {
  const hog = "globalThis.held = Buffer.alloc(160 * 2 ** 20, 1); setInterval(() => {}, 1000)";
  const run = ["sh", "-c", `("$0" -e "$1" &); ${LINGER}; wait`, process.execPath, hog];
  await install(broker, { "plugins/hog/plugin.yaml": stringify({ tools: { eat: { run } } }) });
  expect((await failureOf(broker.call("hog.eat"))).message).toContain("passed its memory limit of 150 MiB");
  await ends(await lingering("hog"));
});

test.each([
  ["tools: {}", /:1: tools: give at least one/],
  ["tools:\n  a: { description: x }", /:2: .*run/],
  ["tools:\n  a: { run: [x], timeout: 5 }", /:2: .*needs a unit/],
  ["node: a.js\ntools:\n  a: { run: [x] }", /:2: .*exactly one of/],
])("the manifest %j is refused", (text, words) => {
  const dir = join(broker.dir, "bad");
  writeFiles(dir, { "plugin.yaml": text });
  expect(() => readManifest(dir)).toThrow(words);
});

test("the sandbox confines programs, and what it hides is explained", needs("bwrap"), async () => {
  const own = await startBroker();
  const outside = join(own.dir, "outside.sh");
  writeFiles(own.dir, { "outside.sh": SCRIPTS["good.sh"] });
  chmodSync(outside, 0o755);
  const tools = { good: TOOLS.good, hidden: { run: [outside] }, read: { run: ["cat", outside] } };
  writePrograms(own, "box", { sandbox: "strict", tools }, SCRIPTS);
  writePrograms(own, "mount", { sandbox: "strict", mcp: { command: [outside] } });
  writePrograms(own, "bare", { sandbox: "strict", command: [outside] });
  await load(own, "box");
  expect(await own.call("box.good")).toEqual({ text: "first\n" });
  for (const tool of ["box.hidden", "box.read"])
    expect((await failureOf(own.call(tool))).message).toContain("plugins.box.sandbox_paths");
  for (const name of ["mount", "bare"])
    expect((await failureOf(load(own, name))).message).toContain(`plugins.${name}.sandbox_paths`);
});
