import { setTimeout as sleep } from "node:timers/promises";
import { definePlugin, tool } from "tenon-sdk";

let plugin;
let lastTurn = Promise.resolve();

const tools = {
  sink: tool({ run: () => ({}) }),
  text: tool({
    // Each answer has a turn of its own, so that the first is on its way before the last is made.
    async run({ bytes }) {
      lastTurn = lastTurn.then(() => sleep(5));
      await lastTurn;
      return { text: "x".repeat(bytes) };
    },
  }),
  keys: tool({
    run: ({ count }) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`k${n}`, 1])),
  }),
  sleep: tool({ run: ({ ms }, { signal }) => sleep(ms, {}, { signal }) }),
  newlines: tool({
    async run({ ms }) {
      const lines = "\n".repeat(64 * 1024);
      for (const end = Date.now() + ms; Date.now() < end; ) {
        await new Promise((resolve) => process.stdout.write(lines, resolve));
      }
      return {};
    },
  }),
  register: tool({
    async run({ schema }) {
      await plugin.setTools({ ...tools, added: tool({ input: schema, run: () => ({}) }) });
      return {};
    },
  }),
};

export default definePlugin({
  name: "heavy",
  version: "1.0.0",
  activate(context) {
    plugin = context;
  },
  tools,
});
