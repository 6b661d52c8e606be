import { once } from "node:events";
import { Code, definePlugin, rawJson, TenonError, tool } from "tenon-sdk";
import { z } from "zod";

const events = [];
const Tree = z.object({
  get children() {
    return z.array(Tree);
  },
});

const tools = {
  echo: tool({ run: (_, { inputJson }) => rawJson(inputJson) }),
  events: tool({ run: () => ({ events }) }),
  described: tool({
    name: "all.fields",
    namespace: "elsewhere",
    title: "Title",
    description: "Description",
    category: "misc",
    readOnly: true,
    idempotent: true,
    timeoutMs: 5000,
    minTrust: 0.25,
    readsWorkflowState: true,
    run: (_, { workflowState }) => ({ workflowState }),
  }),
  parse: tool({
    input: z.object({
      words: z.string().transform((text) => text.split(" ")),
      pair: z.tuple([z.int(), z.string()]).optional(),
      even: z
        .int()
        .default(2)
        .refine(async (n) => n % 2 === 0, "must be even"),
    }),
    output: z.object({ words: z.array(z.string()), even: z.int(), unit: z.string().default("word") }),
    run: (input) => ({ ...input, undeclared: true }),
  }),
  plain: tool({
    input: { type: "object", properties: { n: { type: "integer", default: 7 } } },
    run: ({ n }) => n,
  }),
  forest: tool({ output: z.array(Tree), run: () => [{ children: [{ children: [] }] }] }),
  wrong: tool({ output: z.object({ n: z.int() }), run: () => ({ n: "one" }) }),
  dated: tool({ input: z.object({ when: z.date() }), run: () => ({}) }),
  untimely: tool({ timeoutMs: -1, run: () => ({}) }),
  big: tool({ run: () => ({ id: 9007199254740993n }) }),
  fill: tool({ run: ({ length }) => "x".repeat(length) }),
  fail: tool({
    run({ how }, context) {
      if (how === "coded") throw new TenonError(Code.NotFound, "no such book");
      if (how === "bare") throw Object.create(null);
      if (how === "huge") throw new Error("x".repeat(20_000_000));
      if (how === "workflow") return context.workflowState;
      if (how === "circular") {
        const loop = { id: 1n };
        return Object.assign(loop, { loop });
      }
      throw new Error("it broke");
    },
  }),
  die: tool({
    run: ({ how }) =>
      new Promise(() => {
        setImmediate(() => {
          if (how === "throw") throw new Error("stray throw");
          void Promise.reject(new Error("stray reject"));
        });
      }),
  }),
  wait: tool({
    async run(_, { progress, signal }) {
      progress(1, 2, "waiting");
      await once(signal, "abort");
      events.push("aborted");
    },
  }),
  context: tool({
    run: (_, context) => ({
      name: context.pluginName,
      caller: context.caller,
      stack: context.stackId,
      thinking: context.thinkingMode,
      settings: context.settings,
      dataDir: context.getDataDir(),
      config: [context.getConfig("zero", 5), context.getConfig("toString", "default")],
      secrets: [context.getSecret("KEY"), context.getSecret("toString")],
    }),
  }),
  relay: tool({
    run: ({ to }, { tools, progress }) => tools.call(to, {}, { onProgress: (p) => progress(p.done) }),
  }),
  remember: tool({ run: (_, context) => context.note("Written by the kit") }),
  late: tool({
    run(_, context) {
      setTimeout(() => context.note("Too late").catch((error) => events.push(Code[error.code])), 50);
    },
  }),
  grow: tool({ run: (_, context) => context.setTools({ ...tools, grown: tool({ run: () => "new" }) }) }),
};

async function answerPings(context) {
  for await (const { data } of context.events.subscribe({ types: ["operator/ping"], last: 1 }))
    await context.events.emit("pong", data);
}

export default definePlugin({
  name: "kit",
  version: "1.0.0",
  activate(context) {
    context.setTools(tools);
    answerPings(context).catch((error) => context.log.warn(error.message));
  },
  onContextChange: (context) => events.push(`secret ${context.getSecret("KEY")}`),
});
