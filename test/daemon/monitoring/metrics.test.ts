import { afterAll, beforeAll, expect, test } from "vitest";
import { LlmService } from "#gen/llm";
import { OperationService } from "#gen/operations";
import { prepareBroker, startBroker, TestBroker } from "../../support/broker.js";
import { echoing, failureOf, lab, latch } from "../../support/lab.js";
import { startModelServer } from "../../support/model-server.js";

const MANY = Array.from({ length: 503 }, (_, index) => `t${index}`);

let model: Awaited<ReturnType<typeof startModelServer>>;
let broker: TestBroker;

beforeAll(async () => {
  model = await startModelServer();
  broker = new TestBroker({
    files: {
      ...lab("lab", "plugin.registration.maxConcurrency = 1;"),
      ...lab("many", echoing(Object.fromEntries(MANY.map((name) => [name, {}])))),
    },
    config: { metrics: { listen: "127.0.0.1:0" }, llm: model.config },
  });
  await broker.start();
});

afterAll(async () => {
  await broker.close();
  await model.close();
});

const urlOf = ({ log }) => log.find(({ msg }) => msg === "metrics_listening").url;

/** The values, by the name and labels as they are written. */
async function scrape() {
  const text = await (await fetch(urlOf(broker))).text();
  return Object.fromEntries([...text.matchAll(/^(\w\S*) (\S+)$/gm)].map(([, key, value]) => [key, +value]));
}

test("calls are counted by tool, plugin and outcome, and made-up ids share one series", async () => {
  await broker.call("lab.echo");
  await broker.call("lab.echo");
  await failureOf(broker.call("lab.echo", []));
  await failureOf(broker.call("lab.fail", { code: 9, message: "no" }));
  for (const id of ["made.up", "lab.made_up"]) await failureOf(broker.call(id));
  const metrics = await scrape();
  expect(metrics).toMatchObject({
    'tenon_calls_total{plugin="lab",tool="lab.echo",outcome="ok"}': 2,
    'tenon_calls_total{plugin="lab",tool="lab.echo",outcome="refused"}': 1,
    'tenon_calls_total{plugin="lab",tool="lab.fail",outcome="failed"}': 1,
    'tenon_calls_total{plugin="",tool="unknown",outcome="refused"}': 2,
    'tenon_call_duration_seconds_count{plugin="lab",tool="lab.echo"}': 2,
    'tenon_open_calls{plugin="lab",tool="lab.echo"}': 0,
  });
  expect(metrics.process_resident_memory_bytes).toBeGreaterThan(1e7);
  expect(Object.keys(metrics).join()).not.toContain("made");
});

test("a plugin's tools beyond the first 500 share one series", async () => {
  await Promise.all(MANY.map((name) => broker.call(`many.${name}`)));
  expect(await scrape()).toMatchObject({ 'tenon_calls_total{plugin="many",tool="other",outcome="ok"}': 3 });
});

test("open and waiting calls and operations rise and fall", async () => {
  const held = latch(broker);
  const call = broker.call("lab.hold", held);
  await held.reached();
  const operations = broker.stub(OperationService);
  const { id } = await operations.queueOperation({ tool: "lab.hold", inputJson: JSON.stringify(held) });
  const [open, waiting] = [
    'tenon_open_calls{plugin="lab",tool="lab.hold"}',
    'tenon_waiting_calls{plugin="lab"}',
  ];
  const running = 'tenon_operations{kind="tool",state="running"}';
  await expect.poll(scrape).toMatchObject({ [open]: 2, [waiting]: 1, [running]: 1 });
  held.release();
  await Promise.all([call, operations.waitOperation({ id })]);
  const after = await scrape();
  expect(after).toMatchObject({
    [open]: 0,
    [waiting]: 0,
    'tenon_operations_ended_total{kind="tool",state="succeeded"}': 1,
  });
  expect(after[running]).toBeUndefined();
});

test("plugins' states and restarts, and model tokens, are read at each scrape", async () => {
  await broker.stub(LlmService).chat({ messages: [{ role: "user", content: "two words" }] });
  process.kill((await broker.plugin("lab")).pid, "SIGKILL");
  await expect.poll(scrape).toMatchObject({
    'tenon_plugin_restarts_total{plugin="lab"}': 1,
    'tenon_plugin_state{plugin="lab",state="active"}': 1,
    'tenon_plugin_state{plugin="lab",state="restarting"}': 0,
    'tenon_model_tokens_total{model="test-chat",type="prompt"}': 2,
    'tenon_model_tokens_total{model="test-chat",type="completion"}': 3,
  });
});

test("with no token set, only a direct GET of /metrics is served", async () => {
  const url = urlOf(broker);
  expect((await fetch(url, { headers: { via: "1.1 proxy" } })).status).toBe(403);
  expect((await fetch(url, { method: "POST" })).status).toBe(405);
  expect((await fetch(new URL("/", url))).status).toBe(404);
});

test("a token that is set is required", async () => {
  const metrics = { listen: "127.0.0.1:0", token: { file: "scrape-token" } };
  const own = await startBroker({ config: { metrics }, files: { "scrape-token": "\uFEFFsesame\r\n\r\n" } });
  const statusWith = async (headers) => (await fetch(urlOf(own), { headers })).status;
  expect(await statusWith({})).toBe(401);
  expect(await statusWith({ authorization: "Bearer other" })).toBe(401);
  expect(await statusWith({ authorization: "Bearer sesame" })).toBe(200);
});

test.each([
  [{ listen: "0.0.0.0:0" }, "metrics.token in config.yaml: it has to be set"],
  [{ listen: "0.0.0.0:0", token: { env: "SCRAPE" } }, "would cross the network in the clear"],
])("an address beyond loopback needs a token and TLS: %j", async (metrics, message) => {
  await expect(prepareBroker({ config: { metrics }, env: { SCRAPE: "x" } }).start()).rejects.toThrow(message);
});
