// A plugin with no SDK, which behaves well until its script says otherwise. See rawPlugin in raw-plugins.ts.
import { spawn } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { MemoryService } from "#gen/memory";
import { PluginProtocol } from "#gen/plugin";
import { ToolService } from "#gen/tools";
import { Channel } from "#sdk/wire/channel";

const { TENON_ADDRESS, TENON_TOKEN, RAW_NAME } = process.env;
const channel = new Channel(TENON_ADDRESS, { token: TENON_TOKEN });
const never = new Promise(() => {});

const plugin = {
  channel,
  hello: { name: RAW_NAME, version: "1.0.0", protocolVersion: 1 },
  /** The latest PluginContext. */
  context: undefined,
  stream: undefined,

  /** By name: `(input, { id, inputJson, context }) => output`. A string is sent as it is. */
  tools: {
    echo: (_input, { inputJson }) => inputJson,
    info: () => ({ pid: process.pid, env: process.env, cwd: process.cwd(), context: plugin.context }),
    exit: ({ code = 3 }) => {
      plugin.note("exit");
      process.exit(code);
    },
    /** Answers once the file `gate` is in the home, whether or not it was cancelled. */
    wait: async ({ gate = "gate" }) => {
      plugin.note("wait");
      while (!fs.existsSync(plugin.inHome(gate))) await sleep(10);
      return { pid: process.pid };
    },
  },
  /** By tool name: more fields of its ToolDefinition. */
  definitions: {},
  /** More fields of the Registration. */
  registration: {},

  /** By kind of request: `(value, id) => body`. Undefined sends nothing, and a throw sends a Failure. */
  on: {
    activate: () => plugin.registered(),
    execute: async (request, id) => {
      const output = await plugin.tools[request.name](JSON.parse(request.inputJson), { id, ...request });
      return {
        case: "resultJson",
        value: typeof output === "string" ? output : JSON.stringify(output ?? {}),
      };
    },
    healthCheck: () => ({ case: "health", value: { healthy: true } }),
    deactivate: () => ({ case: "resultJson", value: "{}" }),
  },
  onEnd: () => process.exit(0),

  registered: () => ({
    case: "registration",
    value: {
      tools: Object.keys(plugin.tools).map((name) => ({ name, ...plugin.definitions[name] })),
      ...plugin.registration,
    },
  }),
  send: (id, body) => plugin.stream.write({ messages: [{ id, body }] }),
  inHome: (path) => join(plugin.context.dataDir, "../..", path),
  /** Adds a line to the journal that all raw plugins of a home share. */
  note: (event) => fs.appendFileSync(plugin.inHome("journal"), `${RAW_NAME} ${event}\n`),
};

async function answer({ id, body: { case: kind, value } }) {
  if (kind === "activate") plugin.context = value.context;
  if (kind === "contextChanged") plugin.context = value;
  if (["activate", "deactivate", "cancel"].includes(kind)) plugin.note(kind);
  try {
    if (!plugin.on[kind]) throw { code: 12, message: `${kind} is not implemented` };
    const body = await plugin.on[kind](value, id);
    if (body) plugin.send(id, body);
  } catch ({ code, message }) {
    if (id !== 0) plugin.send(id, { case: "failure", value: { code: Number(code) || 2, message } });
  }
}

// Only the broker, a signal or the script ends this process.
setInterval(() => {}, 60_000);
const scope = { plugin, fs, spawn, sleep, never, MemoryService, ToolService };
const AsyncFunction = answer.constructor;
await new AsyncFunction(...Object.keys(scope), fs.readFileSync("script.js", "utf8"))(...Object.values(scope));

plugin.stream = channel.stub(PluginProtocol).attach();
plugin.stream.on("data", ({ messages }) => messages.forEach(answer));
plugin.stream.on("error", () => {}).on("status", () => plugin.onEnd());
if (plugin.hello) plugin.send(0, { case: "hello", value: plugin.hello });
