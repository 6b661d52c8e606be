import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/broker.js";
import { needs } from "../support/toolchains.js";
import { onTerminal, sharedShop } from "./shop.js";

const broker = sharedShop();

function writePlugin(name, permissions, commands = "{}") {
  writeFiles(join(broker.dir, name), {
    "plugin.yaml": `node: index.js\npermissions: [${permissions}]\n`,
    "index.js": `import { definePlugin } from "tenon-sdk";
      export default definePlugin({ name: "${name}", version: "1.0.0", commands: ${commands} });`,
  });
}

test("a plugin's command gets its arguments unparsed, and its exit code is relayed", async () => {
  const args = ["--help", "--address", "x", "--", "-V"];
  const stdout = JSON.stringify({ args, cwd: realpathSync(broker.dir) });
  for (const form of [["greet"], ["plugin", "run", "shop", "greet"]]) {
    expect(await broker.cli([...form, ...args])).toEqual({ code: 7, stdout, stderr: "aside" });
  }
});

test("a command with the name of one of tenon's is reached by `plugin run`", async () => {
  expect((await broker.cli(["status"])).stdout).toMatch(/^shop +1\.0\.0 +active +healthy/m);
  expect((await broker.cli(["plugin", "run", "shop", "status"])).stdout).toBe("the shop's own");
  expect((await broker.cli(["plugin", "run", "shop"])).stdout).toMatch(/^greet +Say hello$/m);
});

test("add, a reload that asks for more, unload, load and remove", async () => {
  writePlugin("rival", "memory.read", "{ greet: { run() {} } }");
  expect((await broker.cli(["plugin", "add", "rival", "--link"])).stdout).toMatch(
    /^Permissions +memory\.read$/m,
  );
  expect(await broker.cli(["greet"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("tenon plugin run rival greet"),
  });

  writePlugin("rival", "memory.read, llm");
  expect(await broker.cli(["plugin", "reload", "rival"])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/permissions: llm\..*--yes/),
  });
  expect((await broker.plugin("rival")).permissions).toEqual(["memory.read"]);
  await broker.cli(["plugin", "reload", "rival", "--yes"]);
  expect((await broker.plugin("rival")).permissions).toEqual(["memory.read", "llm"]);

  await broker.cli(["plugin", "unload", "rival"]);
  expect((await broker.cli(["plugin", "list"])).stdout).toMatch(/^rival .* available/m);
  expect((await broker.cli(["plugin", "load", "rival"])).stdout).toMatch(/^State +active$/m);

  expect(await broker.cli(["plugin", "remove", "rival"], { stdin: "y\n" })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--yes"),
  });
  const removed = await broker.cli(["plugin", "remove", "rival", "--yes", "--keep-data"]);
  expect(removed.stdout).toContain("Its code is still in");
  expect(await broker.plugin("rival")).toBeUndefined();
  expect(existsSync(join(broker.home.dataDir, "rival"))).toBe(true);
});

test("config values are typed by the schema, nested ones keep their neighbours, and unset deletes", async () => {
  for (const args of ["zip 01234", "regions 1 eu", "retry.times -3", "retry.label 5"]) {
    expect((await broker.cli(["config", "set", "shop", ...args.split(" ")])).stderr).toBe("");
  }
  await broker.cli(["config", "unset", "shop", "regions.0"]);
  expect(JSON.parse((await broker.cli(["config", "get", "shop", "--json"])).stdout)).toEqual({
    zip: "01234",
    currency: "EUR",
    regions: ["eu"],
    retry: { times: -3, label: "5" },
  });
  expect((await broker.cli(["config", "get", "shop", "zip"])).stdout).toBe("01234\n");
  await broker.cli(["config", "unset", "shop", "zip"]);
  expect((await broker.cli(["config", "get", "shop", "zip"])).code).toBe(1);
});

test("a secret comes from stdin, less its BOM and last line break", async () => {
  await broker.cli(["secret", "set", "shop", "KEY"], { stdin: "\ufeff two\nlines \r\n" });
  await expect.poll(() => broker.call("shop.peek")).toMatchObject({ secret: " two\nlines " });
});

describe("on a terminal", needs("python3"), () => {
  async function answer(args, question, reply) {
    const run = onTerminal(broker, args);
    await expect.poll(() => run.stdout).toContain(question);
    run.child.stdin.write(`${reply}\r`);
    const [code] = await run.closed;
    return { code, shown: run.stdout };
  }

  test("a secret is not shown as it is typed", async () => {
    const { shown } = await answer(["secret", "set", "shop", "KEY"], "Value of KEY", "hunter2");
    expect(shown).not.toContain("hunter2");
    await expect.poll(() => broker.call("shop.peek")).toMatchObject({ secret: "hunter2" });
  });

  test("add --replace and remove ask first", async () => {
    writePlugin("asked", "");
    await broker.cli(["plugin", "add", "asked"]);
    writePlugin("asked", "llm");
    expect((await answer(["plugin", "add", "asked", "--replace"], "[y/N]", "y")).code).toBe(0);
    expect((await answer(["plugin", "remove", "asked"], "[y/N]", "")).code).toBe(1);
    expect(await broker.plugin("asked")).toMatchObject({ state: "active", permissions: ["llm"] });
  });
});
