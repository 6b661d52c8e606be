import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { rawPlugin } from "../../support/raw-plugins.js";
import { install, load, logOf, reaches } from "../operator.js";

const SECRETS = { FROM_ENV: "swordfish-1", FROM_FILE: "swordfish-2" };
const CARELESS = `
  const secrets = () => JSON.stringify(plugin.context.secrets);
  plugin.tools.leak = () => { console.log("leaked", secrets()); throw new Error(secrets()); };
  plugin.on.healthCheck = () => ({ case: "health", value: { message: secrets(), detailsJson: secrets() } });
  plugin.on.onStatus = () => ({ case: "resultJson", value: secrets() });
  plugin.on.activate = () => {
    if (!fs.existsSync("sulk")) return plugin.registered();
    fs.rmSync("sulk");
    throw new Error("refused " + secrets());
  };`;
const properties = { currency: { enum: ["EUR", "GBP"] }, digits: { type: "integer", default: 2 } };

const broker = new TestBroker({
  env: { WALLET_KEY: SECRETS.FROM_ENV },
  config: {
    limits: { hook_timeout: "20s" },
    plugins: {
      wallet: {
        config: { currency: "EUR" },
        secrets: { FROM_ENV: { env: "WALLET_KEY" }, FROM_FILE: { file: "../key" } },
        permissions: ["trust.read"],
      },
      needy: { secrets: { KEY: { env: "TENON_TEST_UNSET" } } },
    },
  },
  files: {
    "../key": `${SECRETS.FROM_FILE}\n`,
    ...rawPlugin("wallet", CARELESS, { config_schema: { properties }, permissions: ["llm"] }),
    ...rawPlugin("needy"),
  },
});
const context = async () => (await broker.call("wallet.info")).context;
beforeAll(() => broker.start());
afterAll(() => broker.close());

test("a plugin gets its config with defaults, its secrets, and the operator's permissions", async () => {
  const { configJson, secrets, dataDir } = await context();
  expect(JSON.parse(configJson)).toEqual({ currency: "EUR", digits: 2 });
  expect(secrets).toEqual(SECRETS);
  expect(dataDir).toBe(join(broker.home.dataDir, "wallet"));
  expect((await broker.plugin("wallet")).permissions).toEqual(["trust.read"]);
});

test("a change reaches the running process, and a bad one is refused", async () => {
  const set = (valueJson) => broker.admin.setPluginConfig({ name: "wallet", key: "currency", valueJson });
  await set('"GBP"');
  expect((await failureOf(set('"XXX"'))).reason).toBe("INVALID_CONFIG");
  await broker.admin.setPluginSecret({ name: "wallet", key: "GIVEN", value: "swordfish-3" });
  const { configJson, secrets } = await context();
  expect(JSON.parse(configJson).currency).toBe("GBP");
  expect(secrets.GIVEN).toBe("swordfish-3");
  expect((await broker.plugin("wallet")).restarts).toBe(0);
});

test("a missing secret fails the start until it is set", async () => {
  expect((await broker.plugin("needy")).reason).toMatch(/secret KEY.*TENON_TEST_UNSET is not set/);
  await broker.admin.setPluginSecret({ name: "needy", key: "KEY", value: "swordfish-4" });
  expect((await load(broker, "needy")).state).toBe("active");
});

test("no secret reaches the environment, the status, an error or any file in the home", async () => {
  const { env } = await broker.call("wallet.info");
  const { message } = await failureOf(broker.call("wallet.leak"));
  const { plugins } = await broker.admin.getStatus({});
  broker.write({ "plugins/wallet/sulk": "" });
  await failureOf(broker.call("wallet.exit"));
  await reaches(broker, "wallet", { state: "active", restarts: 2 });
  expect(await logOf(broker, "wallet")).toMatch(/leaked .*\[secret\]/);
  expect(JSON.stringify(broker.log)).toMatch(/refused .*\[secret\]/);
  expect(JSON.stringify([env, message, plugins, broker.log])).not.toContain("swordfish");
  const files = readdirSync(broker.home.root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  expect(files.filter((file) => readFileSync(file).includes("swordfish"))).toEqual([]);
});

test("OnStatus sees no other plugin, and a bad answer costs only a warning", async () => {
  const answer = (value) =>
    `plugin.on.onStatus = ({ statusJson }) => ({ case: "resultJson", value: ${value} })`;
  await Promise.all([
    install(broker, rawPlugin("mirror", answer("statusJson"))),
    install(broker, rawPlugin("garbled", answer('"{"'))),
  ]);
  const { plugins, coreId } = await broker.admin.getStatus({});
  const byName = Object.fromEntries(plugins.map((plugin) => [plugin.name, plugin]));
  expect(JSON.parse(byName.mirror.statusJson)).toMatchObject({
    core_id: coreId,
    plugins: [{ name: "mirror" }],
  });
  expect(byName.garbled).toMatchObject({
    statusJson: "",
    warnings: [expect.stringContaining("OnStatus failed")],
  });
  expect(byName.needy).toMatchObject({ statusJson: "", warnings: [], health: { healthy: true } });
});
