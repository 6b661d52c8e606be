import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Code } from "#sdk/errors";
import { startBroker, TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { journal, rawPlugin } from "../../support/raw-plugins.js";
import { install, isAlive, load, logOf, noted, reload, unload, version } from "../operator.js";

describe("a daemon that finds all kinds of plugin", () => {
  const broker = new TestBroker({
    env: { MY_SECRET: "hunter2", SSL_CERT_FILE: "/etc/ours.pem" },
    config: { plugin_dirs: ["more"], plugins: { goood: { enabled: true } } },
    files: {
      ...rawPlugin("good", `console.log("*** Welcome ***")`, { env: { MODE: "live" }, requires: ">=0.1" }),
      ...rawPlugin("older", "plugin.hello.protocolVersion = 0", {}, "more/older"),
      ...rawPlugin("newer", `console.log("launched"); plugin.hello.protocolVersion = 7`),
      ...rawPlugin("good", "", {}, "more/good"),
      ...rawPlugin("future", "", { requires: ">=99" }),
      ...rawPlugin("orphan", "", { depends: { nobody: "^1" } }),
      ...rawPlugin("hen", "", { depends: { egg: "*" } }),
      ...rawPlugin("egg", "", { depends: { hen: "*" } }),
      ...rawPlugin("picky", "", { depends: { good: "^2" } }),
      ...rawPlugin("hopeful", "", { depends: { future: "*" } }),
      "plugins/dies/plugin.yaml": `command: [sh, -c, "echo no database >&2; exit 4"]`,
      "plugins/typo/plugin.yaml": "command: [x]\n\npermisions: []\n",
      "plugins/syntax/plugin.yaml": "name: syntax\ncommand: [x\n",
      "plugins/both/plugin.yaml": "command: [x]\nnode: x.js\n",
      "plugins/neither/plugin.yaml": "name: neither\n",
      "plugins/range/plugin.yaml": "command: [x]\nrequires: soon\n",
      "plugins/schema/plugin.yaml": "command: [x]\nconfig_schema: { type: nonsense }\n",
      "plugins/short/plugin.yml": "command: [x]\n",
    },
  });
  beforeAll(() => broker.start());
  afterAll(() => broker.close());

  test("keeps a banner in the plugin's log, and logs each tool", async () => {
    expect(await logOf(broker, "good")).toContain("stdout *** Welcome ***");
    const record = { tool_id: "good.echo", category: "good", name: "echo", path_type: "user" };
    expect(broker.log).toContainEqual(expect.objectContaining({ msg: "tool_registered", ...record }));
  });

  test("runs a plugin in its folder, with only the allowed environment", async () => {
    const { env, cwd } = await broker.call("good.info");
    expect(env).toMatchObject({ SSL_CERT_FILE: "/etc/ours.pem", MODE: "live" });
    expect(Object.keys(env).filter((name) => /^(MY_|TENON_)/.test(name))).toEqual([
      "TENON_ADDRESS",
      "TENON_TOKEN",
    ]);
    expect(cwd).toMatch(/plugins\/good$/);
  });

  test("loads the same protocol, warns of an older one, and tries a newer one only once", async () => {
    expect(await broker.plugin("good")).toMatchObject({ state: "active", warnings: [] });
    const warnings = [expect.stringContaining("older protocol version 0")];
    expect(await broker.plugin("older")).toMatchObject({ state: "active", warnings });
    expect((await broker.plugin("newer")).reason).toMatch(/version 7, and this broker speaks 1/);
    expect((await logOf(broker, "newer")).match(/launched/g)).toHaveLength(1);
  });

  test.each([
    ["future", /requires Tenon >=99, and this is \d/],
    ["orphan", /depends on nobody \^1, which is not installed/],
    ["hen", /hen → egg → hen/],
    ["picky", /depends on good \^2, but good is version 1\.0\.0/],
    ["hopeful", /depends on future, which failed: .*>=99/],
    ["dies", /exited with code 4 before it said Hello.*no database/s],
    ["typo", /typo\/plugin\.yaml:3: .*"permisions"; did you mean "permissions"/],
    ["syntax", /syntax\/plugin\.yaml:\d/],
    ["both", /both\/plugin\.yaml:2: .*exactly one of/],
    ["neither", /neither\/plugin\.yaml: .*exactly one of/],
    ["range", /range\/plugin\.yaml:2: /],
    ["schema", /schema\/plugin\.yaml:2: .*cannot be used/],
  ])("explains %s in its status and to its callers", async (name, reason) => {
    expect(await broker.plugin(name)).toMatchObject({
      state: "failed",
      reason: expect.stringMatching(reason),
    });
    const error = await failureOf(broker.call(`${name}.echo`));
    expect(error).toMatchObject({ code: Code.Unavailable, message: expect.stringMatching(reason) });
  });

  test("warns of what it passed over", async () => {
    const warnings = (await broker.admin.getStatus({})).warnings.join("\n");
    expect(warnings).toMatch(/more\/good is not used/);
    expect(warnings).toMatch(/rename plugin\.yml/);
    expect(warnings).toMatch(/plugins\.goood.*did you mean "good"/);
  });

  test("reads a manifest with a BOM and CRLF", async () => {
    const files = rawPlugin("windows");
    const manifest = "plugins/windows/plugin.yaml";
    await install(broker, { ...files, [manifest]: `\uFEFF${files[manifest].replaceAll("\n", "\r\n")}` });
    expect((await broker.call("windows.info")).env.RAW_NAME).toBe("windows");
  });

  test("holds a dependency to the range of those that run, and not of those that once did", async () => {
    broker.write(rawPlugin("base"));
    await install(broker, rawPlugin("app", "", { depends: { base: "^1" } }));
    broker.write({
      ...rawPlugin("base", version("2.0.0")),
      ...rawPlugin("app", "", { depends: { base: "^2" } }),
    });
    expect((await failureOf(reload(broker, "base"))).message).toMatch(/app depends on base \^1/);
    expect((await failureOf(unload(broker, "base"))).message).toMatch(/needed by app/);
    await unload(broker, "app");
    await unload(broker, "base");
    await load(broker, "app");
    expect(await broker.plugin("base")).toMatchObject({ state: "active", version: "2.0.0" });
  });

  test("keeps what a starting plugin needs, and lets an unload interrupt that start", async () => {
    const script = "plugin.on.activate = () => never";
    const loading = failureOf(install(broker, rawPlugin("stuck", script, { depends: { older: "*" } })));
    await noted(broker, "stuck", "activate");
    expect((await failureOf(unload(broker, "older"))).message).toMatch(/needed by stuck/);
    broker.write(rawPlugin("stuck"));
    const [, again] = await Promise.all([unload(broker, "stuck"), loading.then(() => load(broker, "stuck"))]);
    expect((await loading).message).toMatch(/stopping/);
    expect(again.state).toBe("active");
  });
});

test("a slow plugin serves, beside one that never connects and one that does not exist", async () => {
  const broker = await startBroker({
    config: { limits: { start_timeout: "8s" } },
    files: {
      ...rawPlugin("slow", "await sleep(2000 - performance.now())"),
      "plugins/mute/plugin.yaml": `command: [sh, -c, "echo pid $$; exec sleep 999"]`,
      "plugins/absent/plugin.yaml": "command: [no-such-program]",
    },
  });
  expect(await broker.call("slow.echo", { n: 1 })).toEqual({ n: 1 });
  const { reason } = await broker.plugin("mute");
  expect(reason).toMatch(/did not connect within 8000 ms \(limits\.start_timeout\)/);
  expect(isAlive(Number(/pid (\d+)/.exec(reason)[1]))).toBe(false);
  expect((await broker.plugin("absent")).reason).toMatch(/no-such-program was not found on the PATH/);
});

test("dependencies start first and stop last", async () => {
  const slowly = (kind) => `const ${kind} = plugin.on.${kind};
    plugin.on.${kind} = async () => { await sleep(200); plugin.note("${kind}d"); return ${kind}(); };`;
  const broker = await startBroker({
    files: {
      ...rawPlugin("app", slowly("deactivate"), { depends: { ledger: "^1.2" } }),
      ...rawPlugin("ledger", version("1.4.0") + slowly("activate")),
    },
  });
  await broker.stop();
  expect(journal(broker)).toEqual([
    ...["ledger activate", "ledger activated", "app activate"],
    ...["app deactivate", "app deactivated", "ledger deactivate"],
  ]);
});
