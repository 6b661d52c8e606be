import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { runningDaemon } from "../../../broker/base/home/pid-file.js";
import { Changes } from "../../../broker/cli/local/dev/changes.js";
import { prepareBroker, startBroker, TENON, writeFiles } from "../../support/broker.js";
import { freePort } from "../../support/free-port.js";
import { rawPlugin } from "../../support/raw-plugins.js";

const version = (word) => `console.log("I am ${word}"); plugin.tools.say = () => ({ word: "${word}" });`;
const BUILD = { build: ["sh", "-c", "echo built >> output"] };

function dev(broker, files, ...flags) {
  writeFiles(broker.dir, files);
  const child = spawn(process.execPath, [TENON, "plugin", "dev", "work", ...flags], {
    env: broker.env,
    cwd: broker.dir,
  });
  const exited = once(child, "exit");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => (output += data));
  const stop = async (signal = "SIGINT") => {
    child.kill(signal);
    return (await exited)[0];
  };
  onTestFinished(() => stop());
  const builds = (count) => expect.poll(() => output.match(/^Watching/gm)?.length).toBe(count);
  const edit = (script) => writeFiles(broker.dir, { "work/script.js": script });
  return { stop, builds, edit, output: () => output };
}

const work = (script, manifest = {}) => rawPlugin("trial", script, { name: "trial", ...manifest }, "work");

test("dev reloads on each edit, survives a broken one, and puts the installed copy back", async () => {
  const broker = await startBroker({ files: rawPlugin("trial", version("installed")) });
  const session = dev(broker, work(version("first"), BUILD));
  await session.builds(1);
  expect(await broker.call("trial.say")).toEqual({ word: "first" });

  session.edit("not ( javascript");
  await session.builds(2);
  expect(session.output()).toContain("SyntaxError");
  expect(await broker.call("trial.say")).toEqual({ word: "first" });

  session.edit(version("second"));
  await session.builds(3);
  expect(await broker.call("trial.say")).toEqual({ word: "second" });
  await expect.poll(session.output).toContain("stdout I am second");

  expect(await session.stop()).toBe(0);
  expect(session.output().match(/^Changed: .*/gm)).toEqual(["Changed: script.js", "Changed: script.js"]);
  expect(await broker.call("trial.say")).toEqual({ word: "installed" });
  expect(readdirSync(broker.home.pluginsDir)).toEqual(["trial"]);
});

test("a plugin that was not installed is gone afterwards, and its config is as it was", async () => {
  const config = "plugins:\n  trial:\n    config: { n: 1 } # mine\n";
  const broker = await startBroker({ files: { "config.yaml": config } });
  const session = dev(broker, work("process.exit(4)"));
  await session.builds(1);
  session.edit(version("mended"));
  await session.builds(2);
  expect(await broker.call("trial.say")).toEqual({ word: "mended" });
  expect(await session.stop()).toBe(0);
  expect(await broker.plugin("trial")).toBeUndefined();
  expect(existsSync(join(broker.home.dataDir, "trial"))).toBe(false);
  expect(readFileSync(broker.home.configFile, "utf8")).toBe(config);
});

test("a plugin that was never heard of leaves no trace in the status", async () => {
  const broker = await startBroker();
  const session = dev(broker, work(""));
  await session.builds(1);
  expect(await session.stop("SIGTERM")).toBe(0);
  expect(await broker.admin.getStatus({})).toMatchObject({
    plugins: expect.not.arrayContaining([expect.objectContaining({ name: "trial" })]),
    warnings: [],
  });
  expect(readdirSync(join(broker.dir, "work"))).toEqual(["plugin.yaml", "script.js"]);
});

test("dev stops the daemon that it started, and finds what a killed run set aside", async () => {
  const broker = prepareBroker({ files: rawPlugin("trial", "", {}, "plugins/.before-dev-trial/trial") });
  const session = dev(broker, work(version("first")));
  await session.builds(1);
  expect(runningDaemon(broker.home)).toBeDefined();
  expect(await session.stop()).toBe(0);
  expect(runningDaemon(broker.home)).toBeUndefined();
  expect(readdirSync(broker.home.pluginsDir)).toEqual(["trial"]);
  expect(readFileSync(join(broker.home.pluginsDir, "trial/script.js"), "utf8")).toBe("");
});

test("--debug lets each version have the inspector's port, and its mode ends with a killed command", async () => {
  const broker = await startBroker();
  const port = await freePort();
  const env = { NODE_OPTIONS: `--inspect=127.0.0.1:${port}` };
  const session = dev(broker, work(version("first"), { env }), "--debug");
  await session.builds(1);
  session.edit(version("second"));
  await session.builds(2);
  expect(await broker.call("trial.say")).toEqual({ word: "second" });
  await expect.poll(() => session.output().match(/Debugger listening/g)).toHaveLength(2);
  expect(await broker.plugin("trial")).toMatchObject({ debugging: true });
  await session.stop("SIGKILL");
  await expect.poll(() => broker.plugin("trial")).toMatchObject({ debugging: false });
});

test("an edit made during a build counts, but neither the build's output nor an ignored file does", async () => {
  const { dir } = prepareBroker();
  const { signal } = new AbortController();
  writeFiles(dir, { ".gitignore": "\uFEFF*.log\r\n\r\nout/\r\n", "a.go": "", "b.go": "" });
  const changes = new Changes(dir);
  writeFiles(dir, { program: "1" });
  changes.built();
  writeFiles(dir, { "a.go": "1", "run.log": "", "out/x": "", "node_modules/x": "" });
  expect(await changes.next(signal)).toEqual(["a.go"]);
  writeFiles(dir, { program: "22", "chunk-2": "", "b.go": "1" });
  changes.built();
  expect(await changes.next(signal)).toEqual(["b.go"]);
});
