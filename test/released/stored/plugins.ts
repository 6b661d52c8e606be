import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { AdminService } from "#gen/admin";
import { ToolService } from "#gen/tools";
import type { Home } from "../home.js";
import { kind, some } from "./kind.js";

const FIXTURES = join(import.meta.dirname, "../plugins");

function pluginSource(name: string): string {
  return `import { definePlugin, tool } from "tenon-sdk";
export default definePlugin({ name: "${name}", version: "1.0.0", tools: { ping: tool({ run: () => ({ pong: true }) }) } });`;
}

/** What the daemon says of these plugins, less what belongs to one process. */
async function statusOf(home: Home, ...names: string[]) {
  const listed = (await home.stub(AdminService).listPlugins({})).plugins;
  const { tools } = await home.stub(ToolService).listTools({});
  return some(listed.filter(({ name }) => names.includes(name))).map(
    ({ pid: _, health: _health, ...plugin }) => ({
      ...plugin,
      tools: tools.filter(({ id }) => plugin.tools.includes(id)),
    }),
  );
}

export const plugins = kind({
  name: "plugins, their config, data and logs",
  since: "0.1.0",
  async fill({ home }) {
    await home.tenon("plugin", "add", join(FIXTURES, "probe"));
    await home.tenon("config", "set", "probe", "colour", "green");
    await home.tenon("plugin", "add", join(home.release.root, "plugins/examples/shelf"));
    await home.call("shelf.add", { title: "Middlemarch", author: "George Eliot" });
    await home.tenon("plugin", "add", "--link", home.write("dormant_plugin.js", pluginSource("dormant")));
    await home.stub(AdminService).unloadPlugin({ name: "dormant" });
    return { log: await home.tenon("plugin", "logs", "shelf") };
  },
  read: async ({ home }) => ({
    plugins: await statusOf(home, "probe", "shelf"),
    configFile: readFileSync(join(home.root, "config.yaml"), "utf8"),
    config: await home.stub(AdminService).getPluginConfig({ name: "probe" }),
    setup: await home.call("probe.setup"),
    books: await home.call("shelf.list"),
  }),
  tests: {
    async "config.yaml still gives a plugin its config, settings and secrets"({ home }) {
      expect(await home.call("probe.setup")).toMatchObject({
        colour: "green",
        settings: { locale: "en-GB" },
        secrets: ["in a file", "in a variable"],
      });
    },
    async "a linked plugin that was unloaded stays so until it is loaded"({ home }) {
      expect(await statusOf(home, "dormant")).toMatchObject([{ state: "available" }]);
      await home.tenon("plugin", "load", "dormant");
      expect(await home.call("dormant.ping")).toEqual({ pong: true });
    },
    async "a plugin's log goes on from the old lines"({ home }, { log }) {
      expect(log).not.toBe("");
      expect(await home.tenon("plugin", "logs", "shelf")).toContain(log);
    },
  },
});

export const mounts = kind({
  name: "mounted MCP servers",
  since: "0.1.0",
  async fill({ home }) {
    const [command, server] = [process.execPath, join(FIXTURES, "mcp-server.js")];
    await home.tenon("plugin", "add", "--mcp", "typed", "--env", "GREETING=Hello", "--", command, server);
    const mcpServers = { listed: { command, args: [server], env: { GREETING: "Good day" } } };
    await home.tenon("plugin", "add", "--from", home.write("mcp.json", JSON.stringify({ mcpServers })));
  },
  read: ({ home }) => statusOf(home, "typed", "listed"),
  tests: {
    async "each gets its environment, from the manifest or from the desktop client's file"({ home }) {
      expect(await home.call("typed.greet")).toMatchObject({ text: "Hello" });
      expect(await home.call("listed.greet")).toMatchObject({ text: "Good day" });
    },
  },
});

const WORDS_PLUGIN = `import splitter
from tenon_sdk import Plugin

plugin = Plugin("words", version="1.0.0")

@plugin.tool
def count(text: str) -> dict[str, int]:
    return {"words": len(splitter.split(text))}

plugin.serve()
`;

/** A library that pip can install with no registry. Gives the wheel's path. */
function makeWheel(home: Home): string {
  const info = "splitter-1.0.dist-info";
  home.write("splitter.py", "split = str.split\n");
  home.write(`${info}/METADATA`, "Metadata-Version: 2.1\nName: splitter\nVersion: 1.0\n");
  home.write(`${info}/WHEEL`, "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
  home.write(`${info}/RECORD`, "");
  const wheel = join(home.dir, "splitter-1.0-py3-none-any.whl");
  execFileSync("python3", ["-m", "zipfile", "--create", wheel, "splitter.py", info], { cwd: home.dir });
  return wheel;
}

export const pythonPlugin = kind({
  name: "a Python plugin with an environment of its own",
  since: "0.1.0",
  needs: ["python3"],
  async fill({ home }) {
    home.write("words/plugin.yaml", "python: main.py\n");
    home.write("words/main.py", WORDS_PLUGIN);
    home.write("words/requirements.txt", `${makeWheel(home)}\n`);
    await home.tenon("plugin", "add", "words");
  },
  tests: {
    async "it runs, with its library"({ home }) {
      // A changed SDK needs a new environment, and the daemon may be ready before that is.
      await home.tenon("plugin", "load", "words");
      expect(await home.call("words.count", { text: "one two three" })).toEqual({ words: 3 });
    },
  },
});

export const sandboxedPlugin = kind({
  name: "a plugin that once asked for the sandbox",
  since: "0.1.0",
  needs: ["bwrap"],
  async fill({ home }) {
    home.write("boxed/index.js", pluginSource("boxed"));
    home.write("boxed/plugin.yaml", "node: index.js\nsandbox: strict\n");
    await home.tenon("plugin", "add", "boxed");
    // From here on only the home's sandboxes folder says that it must stay inside.
    home.write("home/plugins/boxed/plugin.yaml", "node: index.js\n");
  },
  tests: {
    async "it still runs inside"({ home }) {
      expect(await statusOf(home, "boxed")).toMatchObject([{ sandbox: "strict" }]);
      expect(await home.call("boxed.ping")).toEqual({ pong: true });
    },
  },
});
