import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { definePlugin, tool } from "tenon-sdk";

export default definePlugin({
  name: "ts",
  version: "1.0.0",
  // A process that only the daemon will end.
  activate: () => spawn("sleep", ["3600"]).unref(),
  tools: {
    echo: tool({ run: ({ key }) => ({ key }) }),
    slow: tool({
      async run({ key, ms }, { progress, signal }) {
        progress(0, 1);
        await sleep(ms, undefined, { signal });
        return { key };
      },
    }),
    relay: tool({ run: ({ key, to }, context) => context.tools.call(to, { key }) }),
    remember: tool({ run: async ({ key }, context) => ({ key, id: await context.note(key) }) }),
  },
});
