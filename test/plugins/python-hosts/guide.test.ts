import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROOT, TestBroker, writeFiles } from "../../support/broker.js";
import { needs } from "../../support/toolchains.js";
import { START_MS, statusOf } from "./support.js";

const GUIDE = readFileSync(join(ROOT, "docs/guides/existing-python-plugins.md"), "utf8");
/** The code blocks that begin with their file's path. */
const FILES = Object.fromEntries(
  [...GUIDE.matchAll(/```\w+\n# (\S+)\n(.*?)```/gs)].map(([, path, code]) => [path, code]),
);
const [KERNLE_SCRIPT, TOOL_SCRIPT] = [...GUIDE.matchAll(/```sh\n(.*?)\n```/gs)].map(([, script]) => script);
const run = promisify(execFile);

describe("the guide to existing Python plugins", needs("python3"), () => {
  let broker: TestBroker;

  async function outputsOf(script) {
    const outputs = [];
    for (const line of script.split("\n")) {
      const { code, stdout, stderr } = await broker.cli(line.split(" ").slice(1));
      expect(code, stderr).toBe(0);
      outputs.push(stdout);
    }
    return outputs;
  }

  beforeAll(async () => {
    broker = new TestBroker();
    const python = join(broker.dir, "venv/bin/python");
    writeFiles(broker.dir, FILES);
    await run("python3", ["-m", "venv", "venv"], { cwd: broker.dir });
    await run(python, ["-m", "pip", "install", "--disable-pip-version-check", "./pantry"], {
      cwd: broker.dir,
    });
    broker.write({ "config.yaml": `python: ${python}\nlimits: { hook_timeout: 20s }` });
    await broker.start();
  }, START_MS);
  afterAll(() => broker.close());

  test("an installed package is found, loaded, used, and keeps its state", {
    timeout: START_MS,
  }, async () => {
    expect((await broker.plugin("pantry")).state).toBe("available");

    const [, called, listed] = await outputsOf(KERNLE_SCRIPT);
    expect(JSON.parse(called)).toEqual({ items: ["rice"] });
    expect(listed).toBe("rice\n");
    const { text } = await broker.memory.loadMemory({});
    expect(text).toContain("Bought rice");
    expect(JSON.parse(text).plugins.pantry).toEqual({ in_stock: ["rice"] });
    expect(JSON.parse((await statusOf(broker, "pantry")).statusJson)).toEqual({ items: 1 });

    await broker.stop();
    await broker.start();
    expect(await broker.call("pantry.stock", { item: "tea" })).toEqual({ items: ["rice", "tea"] });
  });

  test("a dropped-in file is called under its tool_id", { timeout: START_MS }, async () => {
    broker.write({ "plugins/reverse_plugin.py": FILES["plugins/reverse_plugin.py"] });
    const [, called] = await outputsOf(TOOL_SCRIPT);
    expect(JSON.parse(called)).toEqual({ text: "reward" });
  });
});
