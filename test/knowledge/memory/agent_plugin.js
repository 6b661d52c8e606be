import { definePlugin, tool } from "tenon-sdk";

const stacksSeen = [];

async function use(context, member, args = []) {
  if (typeof context[member] !== "function") return context[member];
  const result = await context[member](...args);
  if (!result?.[Symbol.asyncIterator]) return result;
  const items = [];
  for await (const item of result) items.push(item);
  return items;
}

/** Uses whichever member of its context a test names. */
export default definePlugin({
  name: "agent",
  version: "1.0.0",
  capabilities: ["remembering"],
  onContextChange: (context) => stacksSeen.push(context.activeStackId ?? null),
  tools: {
    use: tool({
      run: ({ member, args }, context) =>
        use(context, member, args).then(
          (value) => ({ value }),
          ({ reason }) => ({ value: { refused: reason } }),
        ),
    }),
    seen: tool({ run: () => ({ stacksSeen }) }),
  },
});
