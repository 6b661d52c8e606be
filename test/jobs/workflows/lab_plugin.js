import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Code, definePlugin, rawJson, TenonError, tool } from "tenon-sdk";
import { z } from "zod";

const gates = new Map();
const attempts = new Map();
let busy = 0;

function gate(name) {
  if (!gates.has(name)) gates.set(name, new AbortController());
  return gates.get(name);
}

async function opened(name) {
  if (!gate(name).signal.aborted) await once(gate(name).signal, "abort");
}

/** Appends a line to a file, which outlives this process, and counts the lines like it. */
function mark({ file, line }) {
  appendFileSync(file, `${line}\n`);
  return readFileSync(file, "utf8")
    .split("\n")
    .filter((each) => each === line).length;
}

async function hang({ name }, { signal }) {
  gate(`${name} began`).abort();
  await once(signal, "abort");
  gate(`${name} stopped`).abort();
  return {};
}

export default definePlugin({
  name: "lab",
  version: "1.0.0",
  tools: {
    echo: tool({ run: (_, { inputJson }) => rawJson(inputJson) }),
    typed: tool({
      input: z.strictObject({ count: z.int(), label: z.union([z.int(), z.boolean()]).optional() }),
      run: (input) => input,
    }),
    context: tool({
      readsWorkflowState: true,
      run: (_, { workflowState, thinkingMode, stackId }) => ({ workflowState, thinkingMode, stackId }),
    }),
    flaky: tool({
      run({ name, failures = 99, bad }) {
        attempts.set(name, (attempts.get(name) ?? 0) + 1);
        if (attempts.get(name) > failures) return { attempts: attempts.get(name) };
        throw new TenonError(bad ? Code.InvalidArgument : Code.Unavailable, `no ${name}`);
      },
    }),
    open: tool({ run: ({ name }) => gate(name).abort() ?? {} }),
    pass: tool({ run: ({ name }) => opened(name).then(() => ({})) }),
    hang: tool({ run: hang }),
    crowd: tool({
      // With `meetAt`, the first call waits at that gate until a second one has begun.
      async run({ ms, meetAt }) {
        const others = busy++;
        if (meetAt && others > 0) gate(meetAt).abort();
        if (meetAt) await opened(meetAt);
        await sleep(ms);
        busy--;
        return { ms, others };
      },
    }),
    mark: tool({ run: (input) => ({ times: mark(input) }) }),
    stall_once: tool({
      idempotent: true,
      run: (input, context) => (mark(input) === 1 ? hang({ name: input.line }, context) : { again: true }),
    }),
    relay: tool({ run: ({ tool }, { tools }) => tools.call(tool, {}) }),
  },
});
