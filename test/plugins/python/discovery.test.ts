import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { prepareBroker, startBroker, writeFiles } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { needs } from "../../support/toolchains.js";
import { add, inHome, load } from "../operator.js";
import { classModule, packageFiles, prepareBase, toolFile } from "./fixtures.js";

const states = async (broker) =>
  Object.fromEntries((await broker.admin.listPlugins({})).plugins.map(({ name, state }) => [name, state]));

test("a missing interpreter is explained where it is needed, and nowhere else", async () => {
  const broker = await startBroker({ env: { PATH: "/nowhere" }, files: { "plugins/a_plugin.py": "" } });
  const { plugins, warnings } = await broker.admin.getStatus({});
  expect(plugins[0].reason).toMatch(/python3 was not found.*Install Python 3\.10/s);
  expect(warnings).toEqual([]);
});

describe("Python discovery", needs("python3"), () => {
  beforeAll(prepareBase, 600_000);

  /** A home whose interpreter is a script that runs the real one after some Python of its own. */
  function withInterpreter(prelude, options = {}) {
    const broker = prepareBroker({ ...options, config: { python: "./python" } });
    const run = "sys.argv = sys.argv[2:]; runpy.run_path(sys.argv[0])";
    broker.write({
      python: `#!/bin/sh\necho run >> "$0.runs"\nexec python3 -c 'import runpy, sys; ${prelude}; ${run}' "$@"\n`,
    });
    chmodSync(join(broker.home.root, "python"), 0o755);
    return broker.start();
  }

  test.each([
    ["too old", "sys.version_info = (3, 9, 2)", /is Python 3\.9\.2, which is too old/],
    ["without venv", 'sys.modules["ensurepip"] = None', /lacks the venv or ensurepip module.*python3-venv/],
  ])("an interpreter that is %s is explained, and leaves nothing", async (_kind, prelude, cause) => {
    const broker = await withInterpreter(prelude, {
      env: { TENON_CACHE: "" },
      files: { "plugins/found_plugin.py": "", "../added_plugin.py": "" },
    });
    expect((await broker.plugin("found")).reason).toMatch(cause);
    expect((await failureOf(add(broker, join(broker.dir, "added_plugin.py")))).message).toMatch(cause);
    const bases = join(broker.home.root, "cache/python");
    expect([inHome(broker, "plugins/added"), existsSync(bases) ? readdirSync(bases) : []]).toEqual([
      false,
      [],
    ]);
  });

  test("Python is not run at start-up, and once for any number of statuses", async () => {
    const broker = await withInterpreter("pass");
    expect(inHome(broker, "python.runs")).toBe(false);
    await broker.admin.getStatus({});
    await broker.admin.getStatus({});
    expect(readFileSync(join(broker.home.root, "python.runs"), "utf8")).toBe("run\n");
  });

  test("*_plugin.py files are found in a plugin folder and in its tools/", async () => {
    const broker = await startBroker({
      files: {
        "plugins/top_plugin.py": toolFile("top"),
        "plugins/tools/below_plugin.py": toolFile("below"),
        "plugins/tests/test_plugin.py": "",
        "plugins/helper.py": "",
      },
    });
    expect(await states(broker)).toEqual({ below: "active", top: "active" });
    await broker.admin.removePlugin({ name: "below" });
    expect(inHome(broker, "plugins/tools/below_plugin.py")).toBe(false);
  });

  test("an entry point is available without being imported, and once loaded stays so", async () => {
    const broker = prepareBroker({ config: { python: "../venv/bin/python" }, env: { PIP_NO_INDEX: "1" } });
    const venv = join(broker.dir, "venv");
    execFileSync("python3", ["-m", "venv", "--without-pip", venv]);
    const site = join(venv, "lib", readdirSync(join(venv, "lib"))[0], "site-packages");
    await broker.start();
    expect(await states(broker)).toEqual({});

    const mark = join(broker.dir, "imported");
    const code = classModule("shelf", "5", `open(${JSON.stringify(mark)}, "w").close()`);
    const points =
      "[kernle.plugins]\nShelf = shelf:Main\n[tenon.plugins]\nidle = gone:Main\n[other]\nx = y:Z\n";
    writeFiles(site, packageFiles("shelf", "1.0", { "shelf.py": code }, points));
    expect([await states(broker), existsSync(mark)]).toEqual([
      { idle: "available", shelf: "available" },
      false,
    ]);

    await load(broker, "shelf");
    await broker.stop();
    await broker.start();
    expect((await broker.call("shelf.info")).value).toBe(5);
    expect(await states(broker)).toEqual({ idle: "available", shelf: "active" });

    await broker.admin.removePlugin({ name: "shelf" });
    expect([(await broker.plugin("shelf")).state, inHome(broker, "envs/shelf")]).toEqual([
      "available",
      false,
    ]);
    expect(readdirSync(site).filter((entry) => entry !== "__pycache__")).toEqual([
      "shelf-1.0.dist-info",
      "shelf.py",
    ]);
  });
});
