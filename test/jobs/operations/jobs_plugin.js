import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Code, definePlugin, rawJson, TenonError, tool } from "tenon-sdk";
import { z } from "zod";

const releases = new Map();

/** Notes a run where a restart does not lose it, and gives the count of this label's runs. */
function record(context, label) {
  const file = join(context.getDataDir(), "runs");
  appendFileSync(file, `${label}\n`);
  return readFileSync(file, "utf8")
    .split("\n")
    .filter((line) => line === label).length;
}

/** The first run of a label lasts until it is released or cancelled. */
async function hold({ label }, context) {
  const runs = record(context, label);
  if (runs > 1) return { runs };
  const released = new Promise((resolve) => releases.set(label, resolve));
  context.progress(1, 2, "holding");
  await Promise.race([released, once(context.signal, "abort")]);
  if (context.signal.aborted) record(context, `${label} aborted`);
  return { runs };
}

export default definePlugin({
  name: "jobs",
  version: "1.0.0",
  tools: {
    echo: tool({ run: (_, { inputJson }) => rawJson(inputJson) }),
    context: tool({ run: (_, { caller, stackId, thinkingMode }) => ({ caller, stackId, thinkingMode }) }),
    note: tool({
      input: z.object({ label: z.string() }),
      run: ({ label }, context) => ({ runs: record(context, label) }),
    }),
    hold: tool({ run: hold }),
    hold_idempotent: tool({ idempotent: true, run: hold }),
    release: tool({ run: ({ label }) => ({ released: releases.get(label)() ?? true }) }),
    sleep: tool({
      async run(_, context) {
        context.progress(0);
        await new Promise((resolve) => setTimeout(resolve, 500));
        return { runs: record(context, "sleep") };
      },
    }),
    flaky: tool({
      run({ label, failures, code = Code.Unavailable }, context) {
        const runs = record(context, label);
        if (runs <= failures) throw new TenonError(code, `failure ${runs}`);
        return { runs };
      },
    }),
    queue: tool({
      run: async ({ tool, options }, { operations }) => ({
        id: (await operations.queue(tool, {}, options)).id,
      }),
    }),
    relay: tool({
      async run({ tool, input }, { operations }) {
        const { id } = await operations.queue(tool, input);
        return (await operations.wait(id)).output;
      },
    }),
    tree: tool({
      async run({ depth }, { operations, pluginName }) {
        if (depth === 0) return { leaves: 1 };
        const branch = async () => {
          const { id } = await operations.queue(`${pluginName}.tree`, { depth: depth - 1 });
          return (await operations.wait(id)).output.leaves;
        };
        const [left, right] = await Promise.all([branch(), branch()]);
        return { leaves: left + right };
      },
    }),
    wait_for_itself: tool({
      async run(_, { operations }) {
        for await (const { id } of operations.list({ name: "jobs.wait_for_itself" }))
          await operations.wait(id);
      },
    }),
  },
});
