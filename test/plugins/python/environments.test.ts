import { cpSync, existsSync, readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { digest } from "../../../broker/plugins/python/requirements.js";
import { VenvCache } from "../../../broker/plugins/python/venv-cache.js";
import { SHARED_CACHE, TestBroker, writeFiles } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { needs } from "../../support/toolchains.js";
import { add, inHome, load, logOf, reload, unload } from "../operator.js";
import { classModule, makeWheel, prepareBase, toolFile, writeProject } from "./fixtures.js";

describe("Python environments", needs("python3"), () => {
  const broker = new TestBroker();
  const installs = ({ progress }) => progress.some((line) => line.startsWith("Installing"));
  const residue = (name) => ["plugins", "envs", "data"].filter((dir) => inHome(broker, `${dir}/${name}`));
  const source = (name, files) => {
    writeFiles(join(broker.dir, "src", name), files);
    return join(broker.dir, "src", name);
  };
  const MANIFEST = { "plugin.yaml": "python: main.py" };

  beforeAll(async () => {
    await prepareBase();
    for (const version of ["1", "2"])
      makeWheel(broker.dir, "shade", version, { "shade.py": `V = ${version}` });
    // Every install below depends on pip's own settings getting through.
    Object.assign(broker.env, { PIP_NO_INDEX: "1", PIP_FIND_LINKS: join(broker.dir, "wheels") });
    await broker.start();
  }, 600_000);
  afterAll(() => broker.close());

  test("a plugin without requirements runs in the shared base", async () => {
    const added = await add(
      broker,
      source("plain", {
        "plugin.yaml": "python: pack.main:Main",
        "pack/main.py": classModule("plain"),
        "requirements.txt": "\uFEFF# none yet\r\n\r\n",
      }),
    );
    expect([installs(added), inHome(broker, "envs/plain")]).toEqual([false, false]);
    expect((await broker.call("plain.info")).prefix).toContain(realpathSync(SHARED_CACHE));
  });

  test("an environment is made again only when its inputs change, and never under the old process", async () => {
    const path = source("needy", {
      ...MANIFEST,
      "main.py": classModule("needy", "shade.V", "import shade"),
      "requirements.txt": "tenon-sdk\r\n-r pins.txt\r\n",
      "pins.txt": "shade==1",
    });
    expect(installs(await add(broker, path, { link: true }))).toBe(true);
    const first = await broker.call("needy.info");
    expect(first.value).toBe(1);
    expect(await logOf(broker, "needy")).toContain("Successfully installed shade-1");

    writeFiles(path, { "pins.txt": "shade==1  # the same" });
    expect(installs(await reload(broker, "needy"))).toBe(false);

    writeFiles(path, { "pins.txt": "shade==3" });
    expect((await failureOf(reload(broker, "needy"))).message).toMatch(/requirements of needy.*shade==3/s);
    expect(await broker.call("needy.info")).toEqual(first);
    expect(readdirSync(join(broker.home.envsDir, "needy"))).toHaveLength(2);

    writeFiles(path, { "pins.txt": "shade==2" });
    await reload(broker, "needy");
    expect([(await broker.call("needy.info")).value, existsSync(first.prefix)]).toEqual([2, true]);
    await reload(broker, "needy");
    expect(existsSync(first.prefix)).toBe(false);

    await broker.admin.removePlugin({ name: "needy" });
    expect(residue("needy")).toEqual([]);
  }, 180_000);

  test.each(["replaced", "edited"])(
    "%s code that fails to activate leaves the old code and libraries",
    async (name) => {
      const working = classModule(name, "shade.V", "import shade");
      const path = source(name, { ...MANIFEST, "main.py": working, "requirements.txt": "shade==1" });
      await add(broker, path, { link: name === "edited" });
      const before = await broker.call(`${name}.info`);
      writeFiles(path, {
        "main.py": working.replace("pass", "raise ValueError('no')"),
        "requirements.txt": "shade==2",
      });
      const change = name === "edited" ? reload(broker, name) : add(broker, path, { replace: true });
      expect((await failureOf(change)).message).toContain("its old version is running");
      expect(await broker.call(`${name}.info`)).toEqual(before);
    },
    180_000,
  );

  test("a script gets the dependencies of its pyproject.toml", async () => {
    const path = source("listed", {
      ...MANIFEST,
      "main.py": classModule("listed", "shade.V", "import shade"),
      "pyproject.toml": '\uFEFF[project]\r\nname = "listed"\r\ndependencies = ["shade<2"]\r\n',
    });
    await add(broker, path);
    expect((await broker.call("listed.info")).value).toBe(1);
  });

  test("a *_plugin.py is added with the requirements beside it", async () => {
    const path = source("loose", {
      "tint_plugin.py": toolFile("tint", "shade.V", "import shade"),
      "other_plugin.py": toolFile("other"),
      "requirements.txt": "shade==2",
    });
    expect((await failureOf(add(broker, path))).message).toMatch(
      /several plugins.*other_plugin.py, tint_plugin.py/,
    );
    await add(broker, join(path, "tint_plugin.py"));
    expect((await broker.call("tint.info")).value).toBe(2);
    expect(readdirSync(join(broker.home.pluginsDir, "tint"))).toContain("requirements.txt");
    expect(await broker.plugin("other")).toBeUndefined();
  });

  test("single files with the same requirements share an environment, until the last one leaves", async () => {
    const single = (name, requirements, request = {}) => {
      const files = {
        [`${name}_plugin.py`]: toolFile(name, "shade.V", "import shade"),
        "requirements.txt": requirements,
      };
      return add(broker, join(source(name, files), `${name}_plugin.py`), request);
    };
    const added = await Promise.all([
      single("one", "shade==1\ntenon-sdk"),
      single("two", "tenon-sdk # ours\r\nshade==1"),
    ]);
    expect(added.map(installs).sort()).toEqual([false, true]);
    const shared = await broker.call("one.info");
    expect([shared.value, await broker.call("two.info")]).toEqual([1, shared]);

    await unload(broker, "two");
    await single("one", "shade>=2", { replace: true });
    const upgraded = await broker.call("one.info");
    await broker.admin.removePlugin({ name: "one" });
    expect([upgraded.value, existsSync(upgraded.prefix)]).toEqual([2, false]);
    expect(installs(await load(broker, "two"))).toBe(false);
    expect(await broker.call("two.info")).toEqual(shared);

    await broker.admin.removePlugin({ name: "two" });
    expect([existsSync(shared.prefix), residue("two")]).toEqual([false, []]);
  }, 180_000);

  test("a single file keeps the environment of its own that version 0.1.0 made", async () => {
    const code = toolFile("early", "grpc.__path__[0]", "import grpc, shade");
    broker.write({ "plugins/early/early_plugin.py": code, "plugins/early/requirements.txt": "shade<2" });
    await load(broker, "early");
    const { prefix, value: grpcDir } = await broker.call("early.info");
    await unload(broker, "early");

    const dir = join(broker.home.pluginsDir, "early");
    const pipArgs = ["--requirement", join(dir, "requirements.txt")];
    const key = digest(JSON.stringify([[join(grpcDir, "..")], dir, pipArgs, [["shade<2"]]]));
    const own = await new VenvCache(join(broker.home.envsDir, "early")).make(key, async (venv) =>
      cpSync(prefix, venv, { recursive: true, verbatimSymlinks: true }),
    );
    expect(installs(await load(broker, "early"))).toBe(false);
    expect((await broker.call("early.info")).prefix).toBe(own);
  }, 180_000);

  test.each([
    ["declared", { pyproject: '[project.entry-points."kernle.plugins"]\nDeclared = "declared:Main"' }],
    ["built", { files: { "setup.cfg": "[options.entry_points]\nkernle.plugins =\n  built = built:Main" } }],
  ])("a project is added by its %s entry point", async (name, { pyproject, files }) => {
    const path = writeProject(join(broker.dir, "src", pyproject ? "some-project" : name), name, {
      pyproject: pyproject && `[project]\nname = "${name}"\nversion = "1.0"\n${pyproject}`,
      entryPoints: `[kernle.plugins]\n${name} = ${name}:Main\n`,
      files: { ...files, [`src/${name}.py`]: classModule(name, "7") },
    });
    expect((await add(broker, path)).name).toBe(name);
    expect((await broker.call(`${name}.info`)).value).toBe(7);
  });

  test.each([
    [
      "install",
      { "main.py": "", "requirements.txt": "no-such-thing" },
      /No matching distribution.*no-such-thing/,
    ],
    ["syntax", { "main.py": "def broken(:" }, /main\.py.*SyntaxError|SyntaxError.*main\.py/s],
    ["import", { "main.py": "import no_such_thing" }, /No module named 'no_such_thing'/],
    ["file", {}, /main\.py does not exist/],
    [
      "shape",
      { "main.py": "", "pyproject.toml": '[project]\ndependencies = "a"' },
      /project\.dependencies: must be a list/,
    ],
    ["toml", { "main.py": "", "pyproject.toml": "[project" }, /pyproject\.toml: Invalid TOML/],
    ["entry", { "plugin.yaml": "python: main" }, /plugin\.yaml:1: .*neither a \.py file nor/],
  ])("a bad %s is explained by add and by the status, and leaves nothing", async (kind, files, cause) => {
    const name = `bad-${kind}`;
    expect((await failureOf(add(broker, source(name, { ...MANIFEST, ...files })))).message).toMatch(cause);
    expect(residue(name)).toEqual([]);

    writeFiles(join(broker.home.pluginsDir, name), { ...MANIFEST, ...files });
    await failureOf(load(broker, name));
    expect(await broker.plugin(name)).toMatchObject({
      state: "failed",
      reason: expect.stringMatching(cause),
    });
  });
});
