import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROOT, TestBroker, writeFiles } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { needs } from "../../support/toolchains.js";
import { add, inHome, reload, rollBack, update } from "../operator.js";
import { classModule, makeWheel, prepareBase } from "../python/fixtures.js";
import { addFrom, folderOf, installedText, serve, tarball } from "./support.js";

describe("npm", { ...needs("npm"), timeout: 120_000 }, () => {
  const packuments = new Map();
  const tarballs = new Map();
  let broker: TestBroker;
  let registry: Awaited<ReturnType<typeof serve>>;

  function publish(project, files = {}) {
    const { name, version } = project;
    const entries = Object.entries({
      "package.json": JSON.stringify({ type: "module", ...project }),
      ...files,
    });
    const bytes = tarball(Object.fromEntries(entries.map(([path, text]) => [`package/${path}`, text])));
    const path = `/${name}/-/${version}.tgz`;
    tarballs.set(path, bytes);
    const integrity = `sha512-${createHash("sha512").update(bytes).digest("base64")}`;
    const release = { ...project, dist: { tarball: registry.url + path, integrity } };
    const versions = { ...packuments.get(`/${name}`)?.versions, [version]: release };
    packuments.set(`/${name}`, { name, versions, "dist-tags": { latest: version } });
    return { version, resolved: release.dist.tarball, integrity };
  }
  const library = (name, version, project = {}) =>
    publish(
      { name, version, ...project },
      { "index.js": `import "tenon-sdk"; export default "${name} ${version}";` },
    );

  /** A plugin whose tool gives what it imported. */
  const pluginFiles = (name, version, imported) => ({
    "plugin.yaml": "node: index.js",
    "index.js": `import { definePlugin, tool } from "tenon-sdk"; import text from "${imported}";
      export default definePlugin({ name: "${name}", version: "${version}", tools: { say: tool({ run: () => ({ text }) }) } });`,
  });
  function source(name, imported, project, files = {}) {
    const dir = folderOf(broker, name, {
      [`${name}/package.json`]: JSON.stringify({ type: "module", ...project }),
    });
    writeFiles(dir, { ...pluginFiles(name, "1.0.0", imported), ...files });
    return dir;
  }
  const said = async (name) => (await broker.call(`${name}.say`)).text;

  beforeAll(async () => {
    registry = await serve(({ url }, response) => {
      const path = decodeURIComponent(url);
      const body = tarballs.get(path) ?? JSON.stringify(packuments.get(path));
      response.writeHead(body ? 200 : 404).end(body ?? "{}");
    });
    const env = { npm_config_registry: registry.url };
    broker = new TestBroker({ env, config: { plugins: { boxed: { sandbox: "strict" } } } });
    broker.env.npm_config_cache = join(broker.dir, "npm-cache");
    await broker.start();
    library("words", "1.0.0", { dependencies: { "tenon-sdk": "^9" } });
  });
  afterAll(async () => {
    await broker.close();
    registry.close();
  });

  test("a plugin comes from the registry, and updates within its range", async () => {
    const scripts = { prepack: "exit 1", prepare: "exit 1", postinstall: "exit 1" };
    const release = (version) =>
      publish({ name: "@acme/talker", version, scripts }, pluginFiles("talker", version, "node:os"));
    release("1.0.0");
    const { installed } = await addFrom(broker, "npm", "@acme/talker@^1");
    expect(installed).toMatchObject({ origin: "npm:@acme/talker@^1", resolved: "1.0.0" });
    for (const version of ["1.1.0", "2.0.0"]) release(version);
    expect((await update(broker, "talker")).version).toBe("1.1.0");
    for (const spec of ["talker@file:..", "talker@acme/talker", "../talker", "--help", "tenon-sdk"])
      expect((await failureOf(addFrom(broker, "npm", spec))).reason).toBe("INVALID_REQUEST");
  });

  test("dependencies are installed as locked, with no dev dependency and no look-up of the SDK", async () => {
    const locked = library("pinned", "1.0.0", { peerDependencies: { "tenon-sdk": "*" } });
    library("pinned", "1.5.0");
    const project = {
      dependencies: { pinned: "^1", words: "^1", local: "file:local", "tenon-sdk": "file:/gone/sdk-ts" },
      devDependencies: { linter: "*" },
    };
    const packages = {
      "": project,
      "node_modules/pinned": { ...locked, peerDependencies: { "tenon-sdk": "*" } },
      "node_modules/tenon-sdk": { version: "9.0.0", resolved: `${registry.url}/tenon-sdk/-/9.0.0.tgz` },
    };
    const dir = source("locked", "pinned", project, {
      "package-lock.json": JSON.stringify({ lockfileVersion: 3, packages }),
      "local/package.json": '{"name": "local", "version": "1.0.0"}',
    });
    await add(broker, dir);
    expect(await said("locked")).toBe("pinned 1.0.0");
    const modules = readdirSync(join(broker.home.pluginsDir, "locked/node_modules"));
    expect(modules.filter((name) => !name.startsWith("."))).toEqual(["local", "pinned", "words"]);
    expect(registry.requests.join()).not.toMatch(/tenon-sdk|linter/);
    for (const file of ["package.json", "package-lock.json"])
      expect(installedText(broker, `locked/${file}`)).toBe(readFileSync(join(dir, file), "utf8"));
    expect((await reload(broker, "locked")).progress).toEqual([]);
  });

  test("a plugin that has what it needs is left as it is", async () => {
    const dependencies = { private: "^1", zod: "^4", "tenon-sdk": `file:${ROOT}/sdk-ts` };
    const own = { "node_modules/private/index.js": 'module.exports = "mine";' };
    expect((await add(broker, source("vendored", "private", { dependencies }, own))).progress).toEqual([]);
    expect(await said("vendored")).toBe("mine");
  });

  test("a dependency that is missing, or that poses as the SDK, installs nothing", async () => {
    const adding = (dependencies) => failureOf(add(broker, source("broken", "words", { dependencies })));
    expect((await adding({ absent: "1" })).message).toMatch(
      /dependencies of broken.*404.*was not installed/s,
    );
    expect((await adding({ sdk: "npm:tenon-sdk@1" })).message).toMatch(/sdk is an alias/);
    expect(registry.requests).toContain("/absent");
    expect(inHome(broker, "plugins/broken")).toBe(false);
  });

  test("a dependency's install script runs, in the sandbox", needs("bwrap"), async () => {
    const postinstall = `test ! -e '${broker.home.configFile}' && touch confined`;
    library("native", "1.0.0", { scripts: { postinstall }, hasInstallScript: true });
    const project = { dependencies: { native: "1" }, allowScripts: { native: true } };
    expect((await add(broker, source("boxed", "native", project))).sandbox).toBe("strict");
    expect(await said("boxed")).toBe("native 1.0.0");
    expect(existsSync(join(broker.home.pluginsDir, "boxed/node_modules/native/confined"))).toBe(true);
  });
});

describe("PyPI", { ...needs("python3"), timeout: 300_000 }, () => {
  const files = new Map();
  let broker: TestBroker;
  let index: Awaited<ReturnType<typeof serve>>;

  function publish(name, version, entryPoints = `[tenon.plugins]\n${name} = ${name}:Main\n`) {
    const wheel = makeWheel(
      broker.dir,
      name,
      version,
      { [`${name}.py`]: classModule(name, `"${version}"`) },
      entryPoints,
    );
    files.set(basename(wheel), readFileSync(wheel));
  }

  beforeAll(async () => {
    await prepareBase();
    index = await serve(({ url }, response) => {
      const links = [...files.keys()].map((file) => `<a href="/${file}">${file}</a>`).join("");
      const file = files.get(basename(url));
      response
        .writeHead(200, { "content-type": file ? "application/octet-stream" : "text/html" })
        .end(file ?? links);
    });
    const noOthers = { PIP_CONFIG_FILE: "/dev/null", PIP_FIND_LINKS: "", PIP_EXTRA_INDEX_URL: "" };
    const env = { ...noOthers, PIP_INDEX_URL: index.url, PIP_NO_CACHE_DIR: "1" };
    broker = await new TestBroker({ env }).start();
  }, 300_000);
  afterAll(async () => {
    await broker.close();
    index.close();
  });

  test("a wheel's entry point is added, updated within its specifier, and rolled back", async () => {
    const running = async () => JSON.stringify(await broker.call("ledger.info"));
    publish("ledger", "1.0");
    expect((await addFrom(broker, "pypi", "ledger<2")).installed).toMatchObject({
      origin: "pypi:ledger<2",
      resolved: "1.0",
    });
    for (const version of ["1.1", "2.0"]) publish("ledger", version);
    expect((await update(broker, "ledger")).installed).toMatchObject({
      resolved: "1.1",
      previousVersion: "1.0",
    });
    expect(await running()).toMatch(/value\W+1\.1/);
    await rollBack(broker, "ledger");
    expect(await running()).toMatch(/value\W+1\.0/);
    expect(index.requests.join()).not.toMatch(/tenon.sdk/);
  });

  test("what is no plugin, or no name, is refused", async () => {
    publish("library", "1.0", "");
    expect((await failureOf(addFrom(broker, "pypi", "library"))).message).toMatch(/no entry point/);
    for (const spec of ["ledger @ file:///x", "./ledger", "--help", "Tenon_SDK"])
      expect((await failureOf(addFrom(broker, "pypi", spec))).reason).toBe("INVALID_REQUEST");
  });

  test("a source distribution is installed as the folder that it holds", async () => {
    const wheel = makeWheel(broker.dir, "plain", "1.0", { "plain.py": classModule("plain") });
    const backend = `import os, shutil
def build_wheel(directory, *args, **kwargs):
    return os.path.basename(shutil.copy(${JSON.stringify(wheel)}, directory))
build_editable = build_wheel`;
    const entries = {
      "plain-1.0/pyproject.toml":
        '[build-system]\nrequires = []\nbuild-backend = "ready"\nbackend-path = ["."]',
      "plain-1.0/ready.py": backend,
      "plain-1.0/plugin.yaml": "python: plain:Main",
    };
    files.set("plain-1.0.tar.gz", tarball(entries));
    expect(await addFrom(broker, "pypi", "plain")).toMatchObject({
      state: "active",
      installed: { resolved: "1.0" },
    });
  });

  test("with the sandbox on, pip does not run a source distribution to learn what it is", async () => {
    const ran = join(broker.dir, "ran");
    files.set("source-1.0.tar.gz", tarball({ "source-1.0/setup.py": `open(${JSON.stringify(ran)}, "w")` }));
    broker.write({ "config.yaml": "plugins: { source: { sandbox: strict } }" });
    expect((await failureOf(addFrom(broker, "pypi", "source"))).message).toMatch(/limits to wheels/);
    expect(index.requests).toContain("/source/");
    expect(existsSync(ran)).toBe(false);
  });
});
