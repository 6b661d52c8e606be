import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { LlmService } from "#gen/llm";
import { TokenService } from "#gen/tokens";
import { ToolService } from "#gen/tools";
import { prepareBroker, startBroker } from "../support/broker.js";
import { failureOf } from "../support/failure.js";
import { channel, noted } from "../support/lab.js";
import { note } from "../support/memory.js";
import { startModelServer } from "../support/model-server.js";
import { rawPlugin } from "../support/raw-plugins.js";
import { needs } from "../support/toolchains.js";

function reload(broker, config: object) {
  broker.write({ "config.yaml": stringify(config) });
  return broker.admin.reloadConfig({});
}

test("a reload applies models, aliases, limits, rates and settings, and drops no call", async () => {
  const model = await startModelServer();
  onTestFinished(() => model.close());
  const broker = await startBroker({ files: rawPlugin("raw") });
  const client = channel(broker.address, {
    token: (await broker.stub(TokenService).createToken({ name: "c" })).value,
  });
  const { pid } = await broker.call("raw.info");
  const open = broker.call("raw.wait");
  await noted(broker, "wait");
  const changes = broker.tools.watchTools({})[Symbol.asyncIterator]();
  await changes.next();

  const config = {
    llm: model.config,
    aliases: { "raw.echo": "say" },
    limits: { max_json_depth: 3, max_workers: 7 },
    rate_limits: { "client:c": { per_second: 0.001 } },
    http: { listen: "127.0.0.1:0" },
    plugins: { raw: { config: { mood: "new" } } },
  };
  broker.write({ "config.yaml": stringify(config) });
  expect((await broker.admin.getStatus({})).pendingConfig).toContain("plugins.raw.config");
  const { stdout } = await broker.cli(["reload"]);
  expect(stdout).toMatch(
    /^Applied aliases, limits\.max_json_depth, llm\..*, plugins\.raw\.config, rate_limits\n/,
  );
  expect(stdout).toMatch(/"tenon restart": http\.listen, limits\.max_workers\n$/);

  await changes.next();
  await changes.return();
  expect((await broker.tools.listTools({ id: "raw.echo" })).tools[0].alias).toBe("say");
  expect(await broker.call("raw.info")).toMatchObject({ pid, context: { configJson: '{"mood":"new"}' } });
  expect((await failureOf(broker.call("raw.echo", { a: [[[[1]]]] }))).reason).toBe("JSON_TOO_DEEP");
  await client.stub(ToolService).callTool({ tool: "raw.echo" });
  expect((await failureOf(client.stub(ToolService).callTool({ tool: "raw.echo" }))).reason).toBe(
    "RATE_LIMITED",
  );
  expect((await broker.stub(LlmService).chat({ messages: [{ role: "user", content: "hi" }] })).content).toBe(
    "echo: hi",
  );
  await broker.memory.writeMemories({ records: [note("a kitten")] });
  await expect.poll(async () => (await broker.admin.getStatus({})).embedding?.embedded).toBeGreaterThan(0);
  broker.write({ gate: "" });
  expect(await open).toEqual({ pid });
  expect((await broker.admin.getStatus({})).pendingConfig).toEqual(["http.listen", "limits.max_workers"]);

  await reload(broker, {});
  expect(await broker.admin.getStatus({})).toMatchObject({ pendingConfig: [], warnings: [] });
  expect((await broker.admin.getStatus({})).embedding).toBeUndefined();
  expect((await broker.call("raw.info")).context.configJson).toBe("{}");
});

test("a bad file changes nothing", async () => {
  const config_schema = { type: "object", properties: { count: { type: "integer" } } };
  const broker = await startBroker({ files: rawPlugin("raw", "", { config_schema }) });
  const aliases = { "raw.echo": "say" };
  for (const [bad, message] of [
    [{ limit: {} }, /limit/],
    [{ secret_key: { file: "none" } }, /The key to the secrets is missing/],
    [{ listen: "7400" }, /listen in config\.yaml takes HOST:PORT/],
    [{ tls: { cert: "none.pem", key: "none.pem" } }, /tls\.cert/],
    [{ plugins: { raw: { config: { count: "many" } } } }, /Bad config for raw/],
    [{ plugins: { raw: { secrets: { KEY: { file: "none" } } } } }, /The secret KEY cannot be read/],
  ]) {
    expect((await failureOf(reload(broker, { aliases, ...bad }))).message).toMatch(message);
    expect((await broker.tools.listTools({ id: "raw.echo" })).tools[0].alias).toBe("");
    expect((await broker.admin.getStatus({})).warnings.join()).toMatch(/config\.yaml/);
  }
});

test("a plugin is replaced, loaded or unloaded where its keys ask for that, and keeps settings that work", async () => {
  const fragile =
    'plugin.on.contextChanged = ({ configJson }) => configJson.includes("fatal") && process.exit(1);';
  const broker = prepareBroker();
  const launches = `${broker.dir}/launches`;
  broker.write(rawPlugin("raw", `${fragile} fs.appendFileSync("${launches}", "x");`));
  await broker.start();
  const open = broker.call("raw.wait");
  await noted(broker, "wait");
  const reloading = reload(broker, { plugins: { raw: { permissions: ["llm"] } } });
  await expect.poll(() => readFileSync(launches, "utf8")).toBe("xx");
  broker.write({ gate: "" });
  await reloading;
  expect((await open).pid).not.toBe((await broker.call("raw.info")).pid);
  expect((await broker.plugin("raw")).permissions).toEqual(["llm"]);

  const refused = await reload(broker, {
    plugins: { raw: { permissions: ["llm"], config: { fatal: true } } },
  });
  expect(refused).toMatchObject({
    applied: [],
    failures: [expect.stringMatching(/^raw: The change was undone/)],
  });
  expect((await broker.call("raw.info")).context.configJson).toBe("{}");

  await reload(broker, { plugins: { raw: { enabled: false } } });
  expect((await broker.plugin("raw")).state).toBe("available");
  await reload(broker, {});
  expect((await broker.plugin("raw")).state).toBe("active");
});

test("every listener takes up a renewed certificate", needs("openssl"), async () => {
  const any = { listen: "127.0.0.1:0" };
  const broker = prepareBroker({ config: { ...any, http: any, mcp: any, tls: { cert: "crt", key: "key" } } });
  const issue = (name: string) => {
    const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name} -keyout key -out crt`;
    execFileSync("openssl", args.split(" "), { cwd: broker.home.root, stdio: "pipe" });
  };
  issue("old");
  await broker.start();
  issue("new");
  expect((await broker.admin.reloadConfig({})).applied).toEqual(["tls"]);
  const { listenAddress, httpUrl, mcpUrl } = await broker.admin.getStatus({});
  for (const url of [listenAddress, httpUrl, mcpUrl]) {
    const socket = connect({ host: "127.0.0.1", port: Number(new URL(url).port), rejectUnauthorized: false });
    await once(socket, "secureConnect");
    expect(socket.getPeerCertificate().subject.CN).toBe("new");
    socket.destroy();
  }
});

test("tenon restart keeps the flags, and spares the daemon if the next would not start", async () => {
  const broker = prepareBroker({ config: {} });
  onTestFinished(() => broker.cli(["stop"]));
  await broker.cli(["start", "--mcp-listen", "127.0.0.1:0"]);
  broker.write({ "config.yaml": "listen: 0.0.0.0:0" });
  expect((await broker.cli(["restart"])).stderr).toMatch(/not a loopback address/);
  broker.write({ "config.yaml": "http: { listen: '127.0.0.1:0' }" });
  expect((await broker.cli(["restart"])).stdout).toMatch(
    /Tenon has stopped\n.*ready.*\nHTTP is served.*\nMCP is served/,
  );
});
