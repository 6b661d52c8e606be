import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { prepareBroker, startBroker, TestBroker, writeFiles } from "../support/broker.js";
import { failureOf } from "../support/failure.js";
import { rawPlugin } from "../support/raw-plugins.js";
import { needs } from "../support/toolchains.js";
import { add, inHome, isAlive, killAfterTest, logOf, noted, unload, version } from "./operator.js";

const broker = new TestBroker({ config: { plugin_dirs: ["../outside"] } });
beforeAll(() => broker.start());
afterAll(() => broker.close());

/** A plugin's folder beside the home. */
function source(name, script = "", manifest = {}, { dir } = broker) {
  writeFiles(dir, rawPlugin(name, script, manifest, `src/${name}`));
  return join(dir, "src", name);
}
const residue = (name, of = broker) =>
  [`plugins/${name}`, `data/${name}`, `logs/plugins/${name}`, "plugins/.staging"].filter((path) =>
    inHome(of, path),
  );
const remove = (name, request = {}) => broker.admin.removePlugin({ name, ...request });

const ENDLESS_BUILD = { build: ["sh", "-c", "echo building $$; exec sleep 999"] };
async function buildPid(of, name) {
  await expect.poll(() => logOf(of, name).catch(() => "")).toMatch(/building \d+/);
  return Number(/building (\d+)/.exec(await logOf(of, name))[1]);
}

test("a copy is built, outlives its source, and is removed without residue", async () => {
  const path = source("copied", "", { build: ["sh", "-c", "echo compiling; touch built"] });
  writeFiles(broker.dir, { "src/shared.txt": "shared", "src/copied/own.txt": "own" });
  symlinkSync("own.txt", join(path, "inner"));
  symlinkSync("../shared.txt", join(path, "outer"));
  const { pid, progress } = await add(broker, path);
  expect(progress).toContain("compiling");
  expect(existsSync(join(path, "built"))).toBe(false);
  rmSync(path, { recursive: true });
  const read = (file) => readFileSync(join(broker.home.pluginsDir, "copied", file), "utf8");
  expect(["built", "inner", "outer"].map(read)).toEqual(["", "own", "shared"]);

  await broker.admin.setPluginConfig({ name: "copied", key: "a", valueJson: "1" });
  await broker.admin.setPluginSecret({ name: "copied", key: "KEY", value: "swordfish" });
  expect((await remove("copied")).keptPath).toBeUndefined();
  expect([residue("copied"), isAlive(pid), await broker.plugin("copied")]).toEqual([[], false, undefined]);
  await add(broker, source("copied"));
  const { configJson, secrets } = (await broker.call("copied.info")).context;
  expect([configJson, secrets]).toEqual(["{}", {}]);
});

test("remove spares a linked folder, one outside the home, and data when asked", async () => {
  const path = source("linked");
  await add(broker, path, { link: true });
  expect((await remove("linked", { keepData: true })).keptPath).toBe(path);
  expect(residue("linked")).toEqual(["data/linked"]);
  writeFiles(broker.dir, rawPlugin("far", "", {}, "outside/far"));
  const { keptPath } = await remove("far");
  for (const kept of [path, keptPath]) expect(readdirSync(kept)).toEqual(["plugin.yaml", "script.js"]);
});

test("remove spares code that a linked plugins folder leads to", async () => {
  const other = prepareBroker();
  const path = source("mine", "", {}, other);
  mkdirSync(other.home.root);
  symlinkSync(join(other.dir, "src"), other.home.pluginsDir);
  await other.start();
  expect((await other.admin.removePlugin({ name: "mine" })).keptPath).toBeDefined();
  expect(readdirSync(path)).toEqual(["plugin.yaml", "script.js"]);
});

test("a single file is added", async () => {
  writeFiles(broker.dir, {
    "one_plugin.js": `import { definePlugin, tool } from "tenon-sdk";
      export default definePlugin({ name: "one", version: "1.0.0", tools: { hi: tool({ run: () => 1 }) } });`,
  });
  await add(broker, join(broker.dir, "one_plugin.js"));
  expect(await broker.call("one.hi")).toEqual({ result: 1 });
  await remove("one");
  expect(inHome(broker, "plugins/one_plugin.js")).toBe(false);
});

test("a git repository is cloned", needs("git"), async () => {
  const cwd = source("cloned");
  const identity = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"];
  for (const args of [["init"], ["add", "."], ["commit", "-m", "Begin"]]) {
    execFileSync("git", [...identity, ...args], { cwd, stdio: "ignore" });
  }
  const fromGit = (path) => add(broker, "", { source: { case: "gitUrl", value: `file://${path}` } });
  expect((await fromGit(cwd)).state).toBe("active");
  expect((await failureOf(fromGit(`${cwd}-not`))).message).toMatch(/git clone exited/);
  expect(residue("cloned-not")).toEqual([]);
});

test("a build that fails or is given up leaves nothing", async () => {
  const error = await failureOf(
    add(broker, source("bad", "", { build: ["sh", "-c", "echo no compiler; exit 2"] })),
  );
  expect(error.message).toMatch(/exited with code 2.*no compiler.*was not installed/s);
  expect(residue("bad")).toEqual([]);

  const giveUp = new AbortController();
  const adding = failureOf(add(broker, source("endless", "", ENDLESS_BUILD), {}, { signal: giveUp.signal }));
  const pid = await buildPid(broker, "endless");
  giveUp.abort();
  await adding;
  await expect.poll(() => residue("endless")).toEqual([]);
  expect(isAlive(pid)).toBe(false);
});

test("only --replace upgrades, and a version that does not start is rolled back", async () => {
  const { pid } = await add(broker, source("tool"));
  const broken = source("tool", "process.exit(1)");
  const installed = () => readFileSync(join(broker.home.pluginsDir, "tool/script.js"), "utf8");
  expect((await failureOf(add(broker, broken))).reason).toBe("PLUGIN_EXISTS");
  await failureOf(add(broker, broken, { replace: true }));
  expect([installed(), (await broker.call("tool.info")).pid]).toEqual(["", pid]);

  await unload(broker, "tool");
  await failureOf(add(broker, broken, { replace: true }));
  expect((await broker.plugin("tool")).state).toBe("available");

  broker.write({ "data/tool/state": "" });
  expect((await add(broker, source("tool", version("2.0.0")), { replace: true })).version).toBe("2.0.0");
  expect(inHome(broker, "data/tool/state")).toBe(true);
});

test("an upgrade that fails to activate leaves the old version, and none of what it asked for", async () => {
  await add(broker, source("kept", "", { permissions: [] }));
  const script = `${version("2.0.0")} plugin.on.activate = () => { throw new Error("no licence"); };`;
  const broken = source("kept", script, { permissions: ["llm"] });
  const upgrade = (acceptPermissions) => failureOf(add(broker, broken, { replace: true, acceptPermissions }));
  expect((await upgrade(["llm"])).message).toMatch(/its old version is running.*no licence/);
  const old = { version: "1.0.0", permissions: [], warnings: [] };
  expect(await broker.plugin("kept")).toMatchObject({ ...old, state: "active" });
  expect(readFileSync(join(broker.home.pluginsDir, "kept/script.js"), "utf8")).toBe("");

  await unload(broker, "kept");
  expect((await upgrade(["llm"])).message).toMatch(/no licence.*old version of kept stays installed/s);
  expect(await broker.plugin("kept")).toMatchObject({ ...old, state: "available" });
  expect((await upgrade([])).reason).toBe("PERMISSIONS_WIDENED");

  await failureOf(
    add(broker, source("kept", script, { permissions: [], sandbox: "strict" }), { replace: true }),
  );
  expect((await broker.plugin("kept")).sandbox).toBe("none");
});

test("a mount that is replaced by a mistyped command runs again", async () => {
  const mount = (...command) =>
    add(broker, "", { source: { case: "mcp", value: { name: "time", command } }, replace: true });
  const { tools } = await mount(process.execPath, join(import.meta.dirname, "mounts/server.js"));
  expect((await failureOf(mount("no-such-program"))).message).toMatch(
    /old version is running.*no-such-program/s,
  );
  expect(await broker.plugin("time")).toMatchObject({ state: "active", tools });
});

test("a long build holds up only changes of its own plugin, which say so, and a removal ends it", async () => {
  const path = source("long", "", ENDLESS_BUILD);
  const adding = failureOf(add(broker, path));
  const pid = await buildPid(broker, "long");
  expect((await add(broker, source("quick"))).state).toBe("active");
  const firstLine = async (events) => (await events[Symbol.asyncIterator]().next()).value.body.value;
  expect(await firstLine(broker.admin.loadPlugin({ name: "long" }))).toMatch(/^Waiting for .* of long/);
  const giveUp = new AbortController();
  const again = broker.admin.addPlugin({ source: { case: "path", value: path } }, { signal: giveUp.signal });
  expect(await firstLine(again)).toMatch(/^Waiting for an earlier install .* of long/);
  giveUp.abort();
  await remove("long");
  await adding;
  await expect.poll(() => residue("long")).toEqual([]);
  expect(isAlive(pid)).toBe(false);
});

test("a kill while new versions activate leaves the old one, and nothing of a first install", {
  tags: ["endurance"],
}, async () => {
  const other = await startBroker({ ownProcess: true, files: rawPlugin("tool") });
  const script = `${version("2.0.0")} plugin.on.activate = () => { plugin.note("stuck"); return never; };`;
  // The old version is in plugins/tool, and this one goes to another place.
  const file = join(other.dir, "tool_plugin.js");
  const module = `import { writeFileSync } from "node:fs"; import { definePlugin } from "tenon-sdk";
    const activate = () => new Promise(() => writeFileSync(${JSON.stringify(join(other.home.root, "stuck"))}, ""));
    export default definePlugin({ name: "tool", version: "2.0.0", tools: {}, activate });`;
  writeFiles(other.dir, { "tool_plugin.js": module });
  const paths = [file, source("fresh", script, {}, other)];
  const adding = paths.map((path) => failureOf(add(other, path, { replace: true })));
  await noted(other, "fresh", "stuck");
  await expect.poll(() => inHome(other, "stuck")).toBe(true);
  await other.stop("SIGKILL");
  await Promise.all(adding);
  await other.start();
  expect(readdirSync(other.home.pluginsDir)).toEqual(["tool"]);
  expect(await other.plugin("tool")).toMatchObject({ state: "active", version: "1.0.0" });
});

test.each(["SIGTERM", "SIGKILL"])(
  "%s during an upgrade leaves the old version",
  { tags: ["endurance"] },
  async (signal) => {
    const other = await startBroker({ ownProcess: true, files: rawPlugin("tool") });
    const adding = failureOf(
      add(other, source("tool", version("2.0.0"), ENDLESS_BUILD, other), { replace: true }),
    );
    const pid = await buildPid(other, "tool");
    killAfterTest(pid);
    await other.stop(signal);
    await adding;
    await other.start();
    expect(await other.plugin("tool")).toMatchObject({ state: "active", version: "1.0.0" });
    expect(isAlive(pid)).toBe(false);
  },
);
