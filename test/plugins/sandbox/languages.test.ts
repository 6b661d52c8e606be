import { execFile } from "node:child_process";
import { once } from "node:events";
import { realpathSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { ROOT, TestBroker, writeFiles } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { needs } from "../../support/toolchains.js";
import { add, inHome, install, load } from "../operator.js";

/** A Python project that builds with no download. Its build runs `extra` too. */
const project = (name, extra = "") => ({
  [`plugins/${name}/pyproject.toml`]: `
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
[project]
name = "${name}"
version = "1"
entry-points."tenon.plugins".${name} = "main:plugin"`,
  [`plugins/${name}/backend.py`]: `
import os, zipfile
def build_editable(folder, config_settings=None, metadata_directory=None):
    ${extra}
    with zipfile.ZipFile(folder + "/${name}-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("${name}.pth", os.getcwd())
        wheel.writestr("${name}-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: ${name}\\nVersion: 1\\n")
        wheel.writestr("${name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("${name}-1.dist-info/RECORD", "")
    return "${name}-1-py3-none-any.whl"`,
  [`plugins/${name}/main.py`]: `from tenon_sdk import Plugin\nplugin = Plugin("${name}", version="1")`,
});

describe("with every plugin in the sandbox", { ...needs("bwrap"), timeout: 600_000 }, () => {
  const server = join(ROOT, "test/plugins/mounts/server.js");
  let broker: TestBroker;

  beforeAll(async () => {
    const plugins = {
      builtin: { config: { http_allow: ["127.0.0.1"] } },
      mounted: { sandbox_paths: { read: [server] } },
    };
    broker = await new TestBroker({ builtins: true, config: { sandbox: "strict", plugins } }).start();
  }, 60_000);
  afterAll(() => broker.close());

  async function scaffold(name, lang) {
    expect(await broker.cli(["plugin", "new", name, "--lang", lang])).toMatchObject({ code: 0 });
    return join(broker.dir, name);
  }

  async function greets(name, dir) {
    expect(await add(broker, dir)).toMatchObject({ state: "active", sandbox: "strict" });
    expect(await broker.call(`${name}.greet`, { name: "you" })).toEqual({ greeting: "Hello, you!" });
  }

  test("a TypeScript plugin runs", async () => greets("ts", await scaffold("ts", "ts")));

  test("a Python plugin runs", needs("python3"), async () => greets("py", await scaffold("py", "python")));

  test("a Go plugin runs", needs("go"), async () => {
    const dir = await scaffold("gopher", "go");
    // Built outside: in the sandbox it would have a cache of its own, and compile all of gRPC each time.
    await promisify(execFile)("go", ["build", "-buildvcs=false", "-o", "bin/plugin", "."], { cwd: dir });
    writeFiles(dir, {
      "plugin.yaml": stringify({ sdk: "go", build: ["go", "version"], command: ["bin/plugin"] }),
    });
    await greets("gopher", dir);
  });

  test("pip sees no home, and cannot write to the shared environment", needs("python3"), async () => {
    const checks = [
      `assert not os.path.exists(${JSON.stringify(broker.home.configFile)})`,
      "import glob",
      `shared = glob.glob(${JSON.stringify(join(realpathSync(broker.env.TENON_CACHE), "python/*"))})`,
      "shared = [path for path in shared if os.path.exists(path + '/pyvenv.cfg')]",
      "assert shared and not any(os.access(path, os.W_OK) for path in shared)",
    ];
    expect(await install(broker, project("packaged", checks.join("; ")))).toMatchObject({ state: "active" });
  });

  test("an install cannot give its plugin a manifest", needs("python3"), async () => {
    const error = await failureOf(install(broker, project("renamed", 'open("plugin.yaml", "w").close()')));
    expect(error.message).toMatch(/wrote .*plugin\.yaml/);
    expect(inHome(broker, "plugins/renamed/plugin.yaml")).toBe(false);
  });

  test("the built-in plugin makes requests", async () => {
    const site = createServer((_request, response) => response.end("hello")).listen(0, "127.0.0.1");
    onTestFinished(() => void site.close());
    await once(site, "listening");
    expect(await load(broker, "builtin")).toMatchObject({ sandbox: "strict" });
    const url = `http://127.0.0.1:${site.address().port}/`;
    expect(await broker.call("http.request", { url })).toMatchObject({ status: 200 });
  });

  test("a mounted MCP server runs", async () => {
    const files = { "plugins/mounted/plugin.yaml": stringify({ mcp: { command: ["node", server] } }) };
    expect(await install(broker, files)).toMatchObject({ state: "active", sandbox: "strict" });
    expect(JSON.stringify(await broker.call("mounted.env"))).toContain(join(broker.home.dataDir, "mounted"));
  });
});
