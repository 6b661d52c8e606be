import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { definePlugin, fileResult, imageResult, type PluginContext, rawJson, TenonError, tool } from "#sdk";
import { invoke } from "./members.js";

const state = { activations: 0, deactivations: 0, context_changes: 0, cancelled: [] };
const stateFile = (context: PluginContext) => join(context.getDataDir(), "state.json");
const aborted = (signal: AbortSignal) => signal.aborted || once(signal, "abort");

const tools = {
  greet: tool({
    title: "Greeter",
    description: "Greet someone.",
    category: "manners",
    readOnly: true,
    idempotent: true,
    examples: [{ name: "Ada" }],
    input: z.object({
      name: z.string(),
      greeting: z.string().default("Hello"),
      times: z.int().default(1),
      tags: z.array(z.string()).optional(),
    }),
    output: z.object({ text: z.string() }),
    run: ({ name, greeting, times }) => ({ text: Array(times).fill(`${greeting}, ${name}!`).join(" ") }),
  }),
  add: tool({ input: z.object({ a: z.int(), b: z.int() }), output: z.int(), run: ({ a, b }) => a + b }),
  split: tool({
    input: z.object({ text: z.string() }),
    output: z.array(z.string()),
    run: ({ text }) => text.split(" "),
  }),
  nothing: tool({ run() {} }),
  echo: tool({ run: (_, context) => rawJson(context.inputJson) }),
  repeat: tool({
    input: z.object({ text: z.string(), times: z.int() }),
    run: ({ text, times }) => ({ text: text.repeat(times) }),
  }),
  reverse: tool({
    input: z.object({ data: z.instanceof(Uint8Array) }),
    output: z.object({ data: z.instanceof(Uint8Array) }),
    run: ({ data }) => ({ data: data.reverse() }),
  }),
  bundle: tool({
    input: z.object({
      parts: z.array(z.object({ name: z.string(), data: z.instanceof(Uint8Array) })),
      extras: z.record(z.string(), z.instanceof(Uint8Array)),
    }),
    run: (input) => input,
  }),
  picture: tool({ run: () => imageResult(Uint8Array.of(1, 2, 3), "image/png") }),
  attachment: tool({ run: () => fileResult(Uint8Array.of(1, 2, 3), "my data.bin") }),
  fail: tool({
    input: z.object({ code: z.int(), message: z.string() }),
    run({ code, message }) {
      const violations = [{ path: "/code", message: "chosen" }];
      throw new TenonError(code, message, { violations, detailsJson: '{"chosen":true}' });
    },
  }),
  crash: tool({
    input: z.object({ message: z.string() }),
    run({ message }) {
      throw new Error(message);
    },
  }),
  misreport: tool({ output: { type: "object", required: ["n"] }, run: () => rawJson("{}") }),
  count: tool({
    input: z.object({ to: z.int() }),
    run({ to }, context) {
      for (let step = 1; step <= to; step++) context.progress(step, to, `step ${step}`);
      return { counted: to };
    },
  }),
  wait: tool({
    input: z.object({ key: z.string() }),
    async run({ key }, context) {
      context.progress(0, undefined, "waiting");
      await aborted(context.signal);
      state.cancelled.push(key);
    },
  }),
  block: tool({
    input: z.object({ path: z.string() }),
    async run({ path }, context) {
      context.progress(0, undefined, "blocking");
      while (!existsSync(path)) await sleep(10);
      return {};
    },
  }),
  hurry: tool({ timeoutMs: 200, run: (_, context) => aborted(context.signal) }),
  state: tool({ run: () => state }),
  context: tool({
    input: z.object({ key: z.string().default("") }),
    run: ({ key }, context) => ({
      core_id: context.coreId,
      plugin_name: context.pluginName,
      data_dir: context.getDataDir(),
      active_stack_id: context.activeStackId,
      settings: context.settings,
      caller: context.caller,
      stack_id: context.stackId,
      thinking_mode: context.thinkingMode,
      traceparent: context.traceparent,
      timeout_ms: context.timeoutMs,
      config: context.getConfig(key, "unset"),
      has_llm: context.llm !== undefined,
      secret: context.getSecret(key),
    }),
  }),
  offer: tool({
    input: z.object({ name: z.string() }),
    run({ name }, context) {
      context.setTools({ ...tools, [name]: tool({ run: () => ({ offered: name }) }) });
      return {};
    },
  }),
  invoke: tool({
    input: z.object({ member: z.string(), args: z.looseObject({}).optional() }),
    run: async ({ member, args }, context) => ({ value: await invoke(context, member, args) }),
  }),
};

export default definePlugin({
  name: "reference",
  version: "1.2.3",
  description: "The reference plugin",
  capabilities: ["conformance"],
  maxConcurrency: 16,
  tools,
  commands: {
    say: {
      summary: "Print the arguments",
      async run(args, context) {
        if (args[0] === "crash") throw new Error("command crashed");
        await context.stdout.write(`${args.join("|")}\n`);
        await context.stderr.write(context.workingDirectory);
        return args.length;
      },
    },
  },
  activate(context) {
    if (context.getConfig("refuse")) throw new Error("told to refuse");
    const file = stateFile(context);
    if (existsSync(file)) Object.assign(state, JSON.parse(readFileSync(file, "utf8")));
    state.activations++;
  },
  async deactivate(context) {
    const saved = { activations: state.activations, deactivations: state.deactivations + 1 };
    writeFileSync(stateFile(context), JSON.stringify(saved));
    await context.raw("deactivated");
  },
  onContextChange: () => state.context_changes++,
  health(context) {
    const message = context.getConfig<string>("sick");
    return message === undefined || { healthy: false, message, details: { sick: true } };
  },
  onStatus: (_, status) => ({ activations: state.activations, core_id: status.core_id }),
  onLoad: (context) => ({ motto: "Hold fast", stack_id: context.stackId }),
});
