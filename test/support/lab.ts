import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { ToolService } from "#gen/tools";
import { Channel } from "#sdk/wire/channel";
import { fromStatus } from "#sdk/wire/status";
import { TestBroker } from "./broker.js";
import { failureOf as errorOf } from "./failure.js";
import { journal, rawPlugin } from "./raw-plugins.js";

const LAB = `
const broker = plugin.channel.stub(ToolService);
const cancelled = new Set();
const summary = ({ code, reason, message, mayHaveRun }) => ({ error: { code, reason, message, mayHaveRun } });
const until = async (done) => { while (!done()) await sleep(5); };
const released = (key) => fs.existsSync(plugin.inHome(key));
let kept;
plugin.on.cancel = ({ requestId }) => void cancelled.add(requestId);
Object.assign(plugin.tools, {
  context: (_input, { context }) => context,
  reply: ({ text }) => text,
  pad: ({ bytes }) => JSON.stringify({ p: "x".repeat(bytes - 8) }),
  fail: (failure, { id }) => {
    plugin.send(id, { case: "failure", value: failure });
    return never;
  },
  send: ({ body, id: given }, { id }) => void plugin.send(given ?? id, body),
  hold: async ({ key, stubborn }, { id }) => {
    plugin.note("holds " + key);
    plugin.send(id, { case: "progress", value: { done: 1, total: 2, message: "half" } });
    await until(() => released(key) || (!stubborn && cancelled.has(id)));
    plugin.note("ends " + key);
    return { key };
  },
  relay: async ({ tool, input = {}, after, callId, report }, { context }) => {
    if (after) {
      plugin.note("holds " + after);
      await until(() => released(after));
    }
    const outcome = await broker
      .callTool({ tool, inputJson: JSON.stringify(input) }, { callId: callId ?? context.callId })
      .then(({ outputJson }) => JSON.parse(outputJson), summary);
    if (report) plugin.note(report + " " + outcome.error?.reason);
    return outcome;
  },
  note: ({ callId }) => plugin.channel.stub(MemoryService)
    .writeMemories({ records: [{ kind: { case: "note", value: { content: "seen" } } }] }, { callId })
    .then(({ ids }) => ({ ids }), summary),
});
`;

/** A raw plugin with tools that wait, fail, misbehave and call other tools on request. */
export function lab(name: string, script = "", manifest = {}) {
  return rawPlugin(name, LAB + script, manifest);
}

/** A script that adds tools which echo their input. A schema may be an object. */
export function echoing(definitions: Record<string, object>) {
  const lines = Object.entries(definitions).map(([name, { input, ...rest }]) => {
    const definition = { inputSchemaJson: input && JSON.stringify(input), ...rest };
    return `plugin.tools["${name}"] = plugin.tools.echo; plugin.definitions["${name}"] = ${JSON.stringify(definition)};`;
  });
  return lines.join("\n");
}

/** One daemon for all the tests of a file. No test waits on a default limit, so a slow machine fails none. */
export function sharedBroker({ files, limits = {}, plugins = {}, ...options }) {
  const patient = { start_timeout: "100s", drain_timeout: "50s", health_interval: "1h" };
  const broker = new TestBroker({
    ...options,
    files,
    config: { limits: { ...patient, ...limits }, plugins },
  });
  beforeAll(() => broker.start());
  afterAll(() => broker.close());
  return broker;
}

/** The failure as plain data, so that it can be compared whole. */
export async function failureOf(request: Promise<unknown>) {
  const { code, reason, message, mayHaveRun, violations, detailsJson } = await errorOf(request);
  return { code, reason, message, mayHaveRun, violations, detailsJson };
}

export function noted(broker: TestBroker, event: string) {
  return expect
    .poll(() => journal(broker).some((line) => line.endsWith(` ${event}`)), { message: event })
    .toBe(true);
}

/** A place where a lab's `hold` or `relay` waits until the test releases it. */
export function latch(broker: TestBroker) {
  const key = randomUUID();
  const release = () => broker.write({ [key]: "" });
  onTestFinished(release);
  return {
    key,
    release,
    reached: () => noted(broker, `holds ${key}`),
    left: () => noted(broker, `ends ${key}`),
    arrivals: () => journal(broker).filter((line) => line.endsWith(`holds ${key}`)).length,
  };
}

export function channel(address: string, options = {}) {
  const opened = new Channel(address, options);
  onTestFinished(() => opened.close());
  return opened;
}

export async function reload(broker: TestBroker, name: string) {
  for await (const _event of broker.admin.reloadPlugin({ name }));
}

export const request = (tool: string, input: object = {}, more = {}) => ({
  tool,
  inputJson: JSON.stringify(input),
  ...more,
});

/** A bare Pipeline that records what comes back. */
export function pipeline(tools, options = {}) {
  const stream = tools.pipeline(options);
  const batches = [];
  const answers = new Map();
  stream.on("error", () => {});
  stream.on("data", (batch) => {
    batches.push(batch);
    for (const { id, body } of batch.events) if (body.case !== "progress") answers.set(id, body.value);
  });
  onTestFinished(() => stream.cancel());
  return {
    stream,
    batches,
    answers,
    /** "OK", or the error that ended it. */
    ended: new Promise((resolve) => {
      stream.on("status", (status) => resolve(status.code === 0 ? "OK" : fromStatus(status)));
    }),
    /** Sends one message of calls, numbered from `firstId`. */
    send: (firstId: number, ...requests) =>
      stream.write({ calls: requests.map((request, index) => ({ id: firstId + index, request })) }),
    /** The output's text, or the Failure. */
    async answer(id: number) {
      await expect.poll(() => answers.has(id), { interval: 5 }).toBe(true);
      return answers.get(id);
    },
    /** Settles once the broker has read all that was sent before, unless flow control holds it back. */
    async sync() {
      const id = 1_000_000 + answers.size;
      this.send(id, request("no.such"));
      await this.answer(id);
    },
  };
}

/** The plugin's own view of ToolService, through its launch token. */
export async function asPlugin(broker: TestBroker, name: string) {
  const { env } = await broker.call(`${name}.info`);
  const opened = channel(env.TENON_ADDRESS, { token: env.TENON_TOKEN });
  return {
    channel: opened,
    tools: opened.stub(ToolService),
    address: env.TENON_ADDRESS,
    token: env.TENON_TOKEN,
  };
}
