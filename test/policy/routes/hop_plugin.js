import { definePlugin } from "tenon-sdk";

const HOUR_MS = 3_600_000;

/** Each asks a service for something on the stack of the call. */
const ACTIONS = {
  "memory.read": (context) => context.getGoals(),
  "memory.write": (context) => context.note("written"),
  "trust.read": (context) => context.trustGet("somebody"),
  "trust.write": (context) => context.trustSet("somebody", "general", 0.9),
  "graph.read": (context) => context.graph.countNodes(),
  "graph.write": (context) => context.graph.createNode("node"),
};

/** Goes on to the next hop of the route, and at its end does the action. */
async function hop({ route: [next, ...route], action }, context) {
  if (!next) return ACTIONS[action](context).then(() => ({ stack: context.stackId }));
  const { via, plugin, stackId } = next;
  const input = { route, action };
  if (via === "call") return context.tools.call(`${plugin}.hop`, input, { stackId });
  if (via === "workflow") return context.tools.call(`workflow.${plugin}`, input, { stackId });
  const delayMs = via === "restart" ? HOUR_MS : 0;
  const { id } = await context.operations.queue(`${plugin}.hop`, input, { stackId, delayMs });
  if (via === "restart") return { pending: id };
  const { output, failure } = await context.operations.wait(id);
  return failure ? { refused: failure.reason } : output;
}

export default definePlugin({
  name: "NAME",
  version: "1.0.0",
  tools: {
    hop: { run: (input, context) => hop(input, context).catch(({ reason }) => ({ refused: reason })) },
  },
});
