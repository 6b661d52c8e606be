import { execFile } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROOT, TENON, TestBroker, writeFiles } from "../../support/broker.js";
import { needs } from "../../support/toolchains.js";

const run = promisify(execFile);
const INSTALL_MS = 600_000;
const broker = new TestBroker();
beforeAll(() => broker.start());
afterAll(() => broker.close());

describe.each([
  { lang: "ts", toolchain: "npm", ownTest: "npm install --no-audit --no-fund && npm test" },
  {
    lang: "python",
    toolchain: "python3",
    ownTest: 'python3 -m venv .venv && .venv/bin/pip install "$ROOT/sdk-py" pytest && .venv/bin/pytest',
  },
  { lang: "go", toolchain: "go", ownTest: "go test ./..." },
])("a new $lang plugin", ({ lang, toolchain, ownTest }) => {
  const name = `hello-${lang}`;
  const options = { ...needs(toolchain), timeout: INSTALL_MS };

  test("is added and called with the commands that new prints", options, async () => {
    const made = await broker.cli(["plugin", "new", name, "--lang", lang]);
    const [add, call] = [...made.stdout.matchAll(/^ {2}tenon (.*)/gm)].map(([, args]) => args.split(" "));
    expect(call).toEqual(["call", `${name}.greet`, "name=Ada"]);
    expect(await broker.cli(add)).toMatchObject({ code: 0 });
    expect(Object.values(JSON.parse((await broker.cli(call)).stdout))).toEqual(["Hello, Ada!"]);
    const files = readdirSync(join(broker.dir, name));
    expect(files).toContain("plugin.yaml");
    expect(files.filter((file) => file.endsWith(".tmpl"))).toEqual([]);
  });

  test("passes its own test", options, async () => {
    const env = { ...broker.env, TENON_BIN: TENON, ROOT };
    const { stdout } = await run("sh", ["-c", ownTest], { cwd: join(broker.dir, name), env });
    expect(stdout).toMatch(/pass [1-9]|[1-9] passed|^ok/m);
  });
});

test("new overwrites nothing, and refuses a name that could not work", async () => {
  writeFiles(broker.dir, { "taken/index.ts": "mine" });
  const make = (name) => broker.cli(["plugin", "new", name, "--lang", "ts"]);
  expect(await make("taken")).toMatchObject({ code: 1, stderr: expect.stringContaining("already exists") });
  expect(readdirSync(join(broker.dir, "taken"))).toEqual(["index.ts"]);
  for (const name of ["../up", "workflow"]) {
    expect(await make(name)).toMatchObject({ code: 2 });
    expect(existsSync(join(broker.dir, name))).toBe(false);
  }
});
