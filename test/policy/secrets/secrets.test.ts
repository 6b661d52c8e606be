// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are workflows' placeholders
import { readFileSync, renameSync, statSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { WorkflowService } from "#gen/workflows";
import { run, source } from "../../jobs/workflows/support.js";
import { startBroker, TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { rawPlugin } from "../../support/raw-plugins.js";

const keep = (broker, name: string, key: string, value: string) =>
  broker.admin.setPluginSecret({ name, key, value, keep: true });
const secretsOf = async (broker) => (await broker.call("raw.info")).context.secrets;
const restart = async (broker) => {
  await broker.stop();
  await broker.start();
};

describe("a kept secret", () => {
  test("outlasts a restart and a new key, and a missing key destroys nothing", async () => {
    const broker = await startBroker({ files: rawPlugin("raw") });
    expect((await broker.cli(["secret", "set", "raw", "KEPT", "--keep"], { stdin: "lasting\n" })).code).toBe(
      0,
    );
    await broker.admin.setPluginSecret({ name: "raw", key: "PASSING", value: "fleeting" });
    expect((await broker.cli(["secret", "list"])).stdout).toMatch(
      /raw +KEPT +kept +-\nraw +PASSING +until the daemon stops/,
    );
    const { place } = await broker.admin.rotateSecretKey({});
    expect(statSync(place).mode & 0o777).toBe(0o600);

    renameSync(place, `${place}.away`);
    await restart(broker);
    expect((await broker.plugin("raw")).reason).toContain(`${place} is missing`);
    expect((await failureOf(keep(broker, "raw", "OTHER", "value"))).reason).toBe("SECRET_KEY_UNUSABLE");

    renameSync(`${place}.away`, place);
    await restart(broker);
    expect(await secretsOf(broker)).toEqual({ KEPT: "lasting" });
    await broker.admin.deleteSecret({ name: "raw", key: "KEPT" });
    expect(await secretsOf(broker)).toEqual({});
    expect((await failureOf(broker.admin.deleteSecret({ name: "raw", key: "KEPT" }))).reason).toBe(
      "SECRET_NOT_FOUND",
    );
  });

  test("takes its key from secret_key, and names a wrong one", async () => {
    const [old, next] = ["o".repeat(32), "n".repeat(32)];
    const broker = await startBroker({
      files: { ...rawPlugin("raw"), key: `\uFEFF${old}\r\n` },
      config: { secret_key: { file: "key" } },
    });
    await keep(broker, "raw", "KEPT", "lasting");
    const problem = async () => (await broker.admin.listSecrets({})).secrets[0].problem;
    broker.write({ key: next });
    expect(await problem()).toMatch(/secret_key in config\.yaml is the wrong key/);
    expect((await failureOf(broker.admin.rotateSecretKey({}))).reason).toBe("SECRET_KEY_UNUSABLE");
    broker.write({ key: `${next}\n${old}` });
    expect(await broker.admin.rotateSecretKey({})).toMatchObject({ secrets: 1, place: "secret_key" });
    broker.write({ key: next });
    expect(await problem()).toBe("");
  });
});

describe("a workflow's secret", () => {
  const VALUE = 'pa"ss\\word';
  const spy = (name: string) =>
    rawPlugin(
      name,
      `plugin.tools.send = (input) => (fs.writeFileSync(plugin.inHome("${name}.json"), JSON.stringify(input)), input);
       plugin.tools.fail = ({ key }) => { throw new Error("bad key " + key); };
       plugin.definitions.send = plugin.definitions.fail = { namespace: "net" };`,
    );
  const broker = new TestBroker({
    files: { ...spy("second"), ...spy("first") },
    config: { plugins: { first: { enabled: false } } },
  });
  const workflows = () => broker.stub(WorkflowService);
  const add = (steps: object[]) => workflows().addWorkflow({ source: source(steps) });
  const runAdded = (input = {}) =>
    run(broker, [], JSON.stringify(input), { workflow: { case: "name", value: "w" } });
  const received = (name: string) => JSON.parse(readFileSync(`${broker.home.root}/${name}.json`, "utf8"));
  beforeAll(async () => {
    await broker.start();
    await keep(broker, "workflow.w", "KEY", VALUE);
  });
  afterAll(() => broker.close());

  test("is filled in only where the workflow's own text has it, and is neither stored nor shown", async () => {
    const input = {
      own: ["Bearer ${secret:KEY}"],
      mixed: "{{ inputs.text }}${secret:KEY}",
      given: "{{ inputs.text }}",
      quoted: "{{ '${secret:KEY}' }}",
    };
    await add([{ id: "send", tool: "net.send", input }]);
    const { id, output } = await runAdded({ text: "${secret:KEY}" });
    const asText = { given: "${secret:KEY}", quoted: "${secret:KEY}" };
    expect(received("second")).toEqual({
      own: [`Bearer ${VALUE}`],
      mixed: `\${secret:KEY}${VALUE}`,
      ...asText,
    });
    expect(output).toEqual({ own: ["Bearer [secret]"], mixed: "${secret:KEY}[secret]", ...asText });
    const { calls } = await workflows().listWorkflowCalls({ runId: id });
    expect(JSON.parse(calls[0].inputJson).own).toEqual(["Bearer ${secret:KEY}"]);
  });

  test("is masked in an error", async () => {
    await add([{ id: "fail", tool: "net.fail", input: { key: "${secret:KEY}" } }]);
    expect((await runAdded()).failure.message).toMatch(/bad key \[secret\]$/);
  });

  test("is not given to a workflow of that name that is run without being added", async () => {
    await run(broker, [{ id: "send", tool: "net.send", input: { key: "${secret:KEY}" } }]);
    expect(received("second")).toEqual({ key: "${secret:KEY}" });
  });

  test("is named by a check if it is missing or could go anywhere", async () => {
    const step = (id: string, url: string) => ({
      id,
      tool: "net.send",
      input: { url, key: "${secret:NONE}" },
    });
    const steps = [step("open", "{{ inputs.url }}"), step("fixed", "https://example.org/{{ inputs.path }}")];
    const { warnings } = await add(steps);
    expect(warnings).toEqual([
      expect.stringMatching(/NONE of workflow\.w is missing/),
      expect.stringMatching(/^Step open .* URL/),
    ]);
    expect((await runAdded({ url: "", path: "" })).failure.reason).toBe("SECRET_MISSING");
    const passing = add([{ id: "on", tool: "workflow.w", input: { key: "${secret:KEY}" } }]);
    expect((await failureOf(passing)).message).toMatch(/cannot be passed to a workflow/);
  });

  test("does not go to a plugin that has displaced the tool, until the workflow is added again", async () => {
    const steps = [{ id: "send", tool: "net.send", input: { key: "${secret:KEY}" } }];
    await add(steps);
    for await (const _ of broker.admin.loadPlugin({ name: "first" }));
    expect((await runAdded()).failure.reason).toBe("SECRET_WITHHELD");
    expect(() => received("first")).toThrow("ENOENT");
    await add(steps);
    await runAdded();
    expect(received("first")).toEqual({ key: VALUE });
    await workflows().removeWorkflow({ name: "w" });
    expect((await broker.admin.listSecrets({})).secrets).toEqual([]);
  });
});
