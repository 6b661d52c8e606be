// Every release has to be able to run this plugin, so it uses only what the first release's SDK has.
import { once } from "node:events";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Code, definePlugin, rawJson, TenonError, tool } from "tenon-sdk";

const latches = new Map();

function latch(name) {
  if (!latches.has(name)) latches.set(name, new AbortController());
  return latches.get(name);
}

async function opened(name, signal) {
  const latched = latch(name).signal;
  if (!latched.aborted) await once(latched, "abort", { signal });
  return {};
}

/** The labels of all calls so far. They are in the data folder, so they outlive the daemon. */
function journal(context) {
  const file = join(context.getDataDir(), "journal");
  return existsSync(file) ? readFileSync(file, "utf8").trimEnd().split("\n") : [];
}

function mark({ label }, context) {
  appendFileSync(join(context.getDataDir(), "journal"), `${label}\n`);
  const { caller, stackId, thinkingMode } = context;
  const calls = journal(context).filter((each) => each === label).length;
  return { label, calls, caller, stackId, thinkingMode };
}

/** Lasts until `resume` is called, unless the input says `pass`. */
async function hold(input, context) {
  const marked = mark(input, context);
  context.progress(1, 2, "holding");
  latch(`began ${input.label}`).abort();
  if (!input.pass) await opened("resumed", context.signal);
  return { ...marked, state: context.workflowState };
}

export default definePlugin({
  name: "probe",
  version: "1.0.0",
  tools: {
    echo: tool({ run: (_, { inputJson }) => rawJson(inputJson) }),
    fail: tool({
      run() {
        throw new TenonError(Code.NotFound, "No such thing");
      },
    }),
    mark: tool({ run: mark }),
    journal: tool({ run: (_, context) => ({ labels: journal(context) }) }),
    hold: tool({ readsWorkflowState: true, run: hold }),
    hold_idempotent: tool({ idempotent: true, readsWorkflowState: true, run: hold }),
    began: tool({ run: ({ label }, { signal }) => opened(`began ${label}`, signal) }),
    resume: tool({ run: () => latch("resumed").abort() ?? {} }),
    // A plugin may read the active stack beside its call's, unless the caller's token leaves that out.
    peek: tool({
      async run(_, context) {
        try {
          const goals = await context.getGoals({ stackId: context.activeStackId, status: "completed" });
          return { completed: goals.length };
        } catch (error) {
          return { refused: error.reason };
        }
      },
    }),
    queue: tool({
      run: async ({ tool, input }, { operations }) => ({ id: (await operations.queue(tool, input)).id }),
    }),
    setup: tool({
      run: (_, context) => ({
        coreId: context.coreId,
        colour: context.getConfig("colour"),
        size: context.getConfig("size"),
        settings: context.settings,
        secrets: [context.getSecret("FROM_FILE"), context.getSecret("FROM_ENV")],
      }),
    }),
  },
});
