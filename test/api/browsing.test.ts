// What a client with screens asks of the services, some of it through Connect as a web page would.
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { ApprovalService } from "#gen/approvals";
import { AuditService } from "#gen/audit";
import { EventService } from "#gen/events";
import { ImportService } from "#gen/import";
import { MemoryService } from "#gen/memory";
import { TokenService } from "#gen/tokens";
import { TestBroker } from "../support/broker.js";
import { failureOf } from "../support/failure.js";
import { channel, echoing, lab } from "../support/lab.js";
import { WebChannel } from "../support/web-channel.js";

const CONFIG = `rules:
  - { tools: lab.pad, then: ask }
  - { tools: "crm.*,!crm.read", callers: "client:*", if: trust < 0.7, then: deny, reason: Not yet }
plugins:
  form:
    enabled: false
    secrets: { NAMED: { env: HOME } }
    config:
      host: a # where it is
      old: 1
`;
const FORM = `tools:
  run: { run: [prog, "--key=\${secret:WANTED}"], env: { A: "\${secret:GIVEN}" } }
config_schema:
  type: object
  required: [owner]
  properties: { host: { type: string }, port: { type: integer }, tls: { type: boolean } }
  dependencies: { port: [tls], tls: [port] }
`;
const long = { description: "𝒜".repeat(300), title: "Long", input: { type: "object" }, examplesJson: ["{}"] };
const broker = new TestBroker({
  args: ["--http-listen", "127.0.0.1:0"],
  files: { ...lab("lab", echoing({ long })), "plugins/form/plugin.yaml": FORM, "config.yaml": CONFIG },
});
beforeAll(() => broker.start());
afterAll(() => broker.close());

async function webClient(name: string, permissions: string[]) {
  const { value: token } = await broker.stub(TokenService).createToken({ name, permissions });
  const web = new WebChannel((await broker.admin.getStatus({})).httpUrl, { token });
  onTestFinished(() => web.close());
  return web;
}

test("a brief list of tools has no schemas", async () => {
  const [{ definition }] = (await broker.tools.listTools({ id: "lab.long", brief: true })).tools;
  expect(definition).toMatchObject({
    title: "Long",
    description: "𝒜".repeat(200),
    inputSchemaJson: "",
    examplesJson: [],
  });
  expect((await broker.tools.listTools({ id: "lab.long" })).tools[0].definition.inputSchemaJson).not.toBe("");
});

test("a token that can only approve hears of each approval and its end", async () => {
  const web = await webClient("approver", ["approve"]);
  const batches = web.stub(EventService).readEvents({ types: ["approval.*"], follow: true });
  const nextEvent = async () => (await batches.next()).value.events[0] ?? nextEvent();
  await batches.next();
  const held = failureOf(broker.call("lab.pad"));
  const { id, tool } = JSON.parse((await nextEvent()).dataJson);
  expect(tool).toBe("lab.pad");
  await web.stub(ApprovalService).denyCall({ id });
  expect(JSON.parse((await nextEvent()).dataJson)).toMatchObject({ id, decision: "denied" });
  expect((await held).reason).toBe("APPROVAL_DENIED");
});

test("a file that is sent whole is the document that a stream makes", async () => {
  const imports = (await webClient("importer", ["import"])).stub(ImportService);
  const content = Buffer.from(`first${" ".repeat(1024 * 1024)}last`);
  const { document } = await imports.uploadDocument({
    name: "a.txt",
    content,
    sizeBytes: BigInt(content.length),
  });
  expect(await imports.getDocument({ id: document.id, wait: true })).toMatchObject({
    state: "ready",
    sizeBytes: content.length,
  });
  const parts = [
    { name: "a.txt", content: content.subarray(0, 600_000) },
    { content: content.subarray(600_000) },
  ];
  expect((await broker.stub(ImportService).importDocument(parts)).document.id).toBe(document.id);
  expect((await failureOf(imports.uploadDocument({ name: "b.txt" }))).message).toContain("it is empty");
});

test("keys of a config are checked and saved together", async () => {
  const change = (values: object, more = {}) => {
    const changes = Object.entries(values).map(([key, valueJson]) => ({ key, valueJson }));
    return broker.admin.setPluginConfig({ name: "form", changes, ...more });
  };
  const { violations } = await failureOf(change({ host: '"b"', port: '"x"', tls: "1" }));
  expect(violations.map(({ path }) => path)).toEqual(["/port", "/tls"]);
  expect((await failureOf(change({ host: '"b"' }, { key: "old" }))).reason).toBe("INVALID_FIELD");
  expect(readFileSync(broker.home.configFile, "utf8")).toBe(CONFIG);
  await change({ port: "9007199254740993", tls: "true", old: undefined });
  expect(await broker.admin.getPluginConfig({ name: "form" })).toMatchObject({
    configJson: '{"host":"a","port":9007199254740993,"tls":true}',
    violations: [{ path: "/owner" }],
  });
  expect(readFileSync(broker.home.configFile, "utf8")).toContain("host: a # where it is");
  const [record] = (await broker.stub(AuditService).listAuditRecords({ pageSize: 1 })).records;
  expect(record.details).toEqual({ name: "form", keys: "port,tls,old" });
});

test("a plugin's secrets are listed with their origins", async () => {
  await broker.admin.setPluginSecret({ name: "form", key: "GIVEN", value: "hush-hush" });
  expect((await broker.admin.getPluginConfig({ name: "form" })).secrets).toMatchObject([
    { key: "GIVEN", origin: "memory" },
    { key: "NAMED", origin: "config" },
    { key: "WANTED", origin: "missing" },
  ]);
});

test("the rules come in pages, and the commands show them, the sources and missing secrets", async () => {
  const first = await broker.admin.listRules({ pageSize: 1 });
  expect(first.rules).toMatchObject([{ number: 1, tools: ["lab.pad"], callers: ["*"], decision: "ask" }]);
  expect(await broker.admin.listRules({ pageToken: first.nextPageToken })).toMatchObject({
    rules: [{ number: 2, tools: ["crm.*", "!crm.read"], condition: "trust < 0.7", reason: "Not yet" }],
    nextPageToken: "",
  });
  const commands = [
    ["rule", "list"],
    ["trust", "list"],
    ["secret", "list", "form"],
  ];
  const [rules, sources, secrets] = await Promise.all(commands.map((args) => broker.cli(args)));
  expect(rules.stdout).toMatch(/\n2 +crm\.\*,!crm\.read +client:\* +deny +trust < 0\.7 +Not yet\n/);
  expect(sources.stdout).toMatch(/\nplugin:lab +0\.5 +0\.5 +-\n/);
  expect(secrets.stderr).toContain("not set: WANTED");
});

test("sources are those that are there, were assessed or have written", async () => {
  const records = [{ kind: { case: "note", value: { content: "a" } } }];
  await channel(broker.address, { as: "writer" }).stub(MemoryService).writeMemories({ records });
  await broker.trust.setTrust({ entity: "plugin:gone", domain: "memory", score: 0.1 });
  await broker.trust.setTrust({ entity: "plugin:gone", domain: "crm", score: 0.9 });
  const { sources } = await broker.trust.listSources({ pageToken: "client:w" });
  expect(sources).toMatchObject([
    { source: "client:writer", scores: { general: 0.5, memory: 0.5 }, distrusted: false },
    { source: "plugin:form" },
    { source: "plugin:gone", scores: { general: 0.5, memory: 0.1, crm: 0.9 }, distrusted: true },
    { source: "plugin:lab" },
  ]);
  expect((await broker.trust.listSources({ pageSize: 2, pageToken: "client:w" })).nextPageToken).toBe(
    "plugin:form",
  );
});

test("a token can be given each listed permission, and has the default ones unasked", async () => {
  const tokens = broker.stub(TokenService);
  const { permissions } = await tokens.listPermissions({});
  const names = permissions.map(({ name }) => name);
  expect((await tokens.createToken({ name: "all", permissions: names })).token.permissions).toEqual(names);
  expect((await tokens.createToken({ name: "usual" })).token.permissions).toEqual(
    permissions.filter(({ isDefault }) => isDefault).map(({ name }) => name),
  );
});
