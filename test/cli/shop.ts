import { spawn } from "node:child_process";
import { once } from "node:events";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { TENON, TestBroker } from "../support/broker.js";

const MANIFEST = `
node: index.js
config_schema:
  type: object
  additionalProperties: false
  properties:
    zip: { type: string }
    currency: { type: string, default: EUR }
    regions: { type: array, items: { type: string } }
    retry: { type: object, properties: { times: { type: integer }, label: { type: string } } }
`;

const CODE = String.raw`
import { once } from "node:events";
import { definePlugin, rawJson, tool } from "tenon-sdk";

const NOISY = "\x1b[31mred\x1b]0;title\x07 bell\x07 back\r\x9b";
let cancelled = 0;

export default definePlugin({
  name: "shop",
  version: "1.0.0",
  description: NOISY,
  onStatus: () => ({ shelves: 3 }),
  tools: {
    order: tool({
      description: "Place an order. It ships at once.\nReturns are free.",
      input: {
        type: "object",
        required: ["zip", "count"],
        additionalProperties: false,
        properties: {
          zip: { type: "string", pattern: "^[0-9]{5}$" },
          count: { type: "integer", minimum: 2 },
          tags: { type: "array", items: { type: "string" } },
        },
      },
      run: (_, context) => rawJson(context.inputJson),
    }),
    wait: tool({
      async run(_, context) {
        context.progress(1, 2, "waiting " + NOISY);
        await once(context.signal, "abort");
        cancelled++;
      },
    }),
    peek: tool({ run: (_, context) => ({ cancelled, secret: context.getSecret("KEY") }) }),
    large: tool({ run: () => ({ text: "x".repeat(3_000_000) }) }),
    noisy: tool({
      description: NOISY,
      run() {
        console.log("logged " + NOISY);
        throw new Error(NOISY);
      },
    }),
    remember: tool({ run: async ({ text }, context) => ({ id: await context.note(text) }) }),
  },
  commands: {
    greet: {
      summary: "Say hello",
      async run(args, context) {
        await context.stdout.write(JSON.stringify({ args, cwd: context.workingDirectory }));
        await context.stderr.write("aside");
        return 7;
      },
    },
    status: { run: (_, context) => context.stdout.write("the shop's own") },
  },
});
`;

/** One daemon for the file, with the shop plugin. */
export function sharedShop() {
  const broker = new TestBroker({
    config: { limits: { hook_timeout: "20s" } },
    files: { "plugins/shop/plugin.yaml": MANIFEST, "plugins/shop/index.js": CODE },
  });
  beforeAll(() => broker.start());
  afterAll(() => broker.close());
  return broker;
}

/** The tenon command while it runs, with all that it has printed so far. */
export function running(broker, args, launcher = []) {
  const [program, ...rest] = [...launcher, process.execPath, TENON, ...args];
  const child = spawn(program, rest, { env: broker.env, cwd: broker.dir });
  const run = { child, stdout: "", stderr: "", closed: once(child, "close") };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      run[name] += text;
    });
  }
  onTestFinished(() => void child.kill());
  return run;
}

/** The same on a terminal, which Node alone cannot make. All that it shows arrives as stdout. */
export function onTerminal(broker, args) {
  const script = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
  return running(broker, args, ["python3", "-c", script]);
}
