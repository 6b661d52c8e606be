import { EventEmitter, once } from "node:events";
import { definePlugin, rawJson, tool } from "tenon-sdk";

let waiting = 0;
let added = 0;
const releases = new EventEmitter();

const tools = {
  echo: tool({ run: (_input, { inputJson }) => rawJson(inputJson) }),
  whoami: tool({ run: (_input, { caller }) => ({ caller }) }),
  waiting: tool({ run: () => ({ waiting }) }),
  wait: tool({
    async run(_input, context) {
      waiting++;
      context.progress(1, 2, "waiting");
      if (!context.signal.aborted) await once(context.signal, "abort");
      waiting--;
    },
  }),
  hold: tool({ run: () => once(releases, "release").then(() => ({ wasHeld: true })) }),
  release: tool({ run: () => releases.emit("release") }),
  grow: tool({
    run: (_input, context) => context.setTools({ ...tools, [`added_${++added}`]: tools.echo }),
  }),
};

export default definePlugin({ name: "probe", version: "1.0.0", tools });
