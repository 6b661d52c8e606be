import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { TokenService } from "#gen/tokens";
import { ToolService } from "#gen/tools";
import { TENON, TestBroker } from "../../support/broker.js";
import { channel } from "../../support/lab.js";
import { startModelServer } from "../../support/model-server.js";

const PLUGIN = `
import { definePlugin } from "tenon-sdk";
const tool = (description) => ({ description, run: (input) => input });
export default definePlugin({
  name: "town",
  version: "1.0.0",
  tools: {
    rentAutomobile: tool("Reserves one for a day"),
    book_physician: tool("Makes an appointment"),
    feed: tool("Gives a kitten its dinner"),
    demolish: tool("Knocks a house down for good, on any day of the week or the weekend"),
  },
});`;
// biome-ignore lint/suspicious/noThenProperty: a key of a rule
const CONFIG = { rules: [{ tools: "town.demolish", then: "deny", reason: "It is listed" }] };

const broker = new TestBroker({
  args: ["--mcp-listen", "127.0.0.1:0"],
  files: { "plugins/town_plugin.js": PLUGIN },
  config: CONFIG,
});
beforeAll(() => broker.start());
afterAll(() => broker.close());

const found = async (query, more = {}, as = broker) =>
  (await as.stub(ToolService).searchTools({ query, ...more })).tools.map(({ id }) => id);
const token = async (tools) => (await broker.stub(TokenService).createToken({ name: "seeker", tools })).value;

test("keywords find a tool by the words of its name or its description, best first", async () => {
  expect(await found("rent something")).toEqual(["town.rentAutomobile"]);
  expect(await found("which day")).toEqual(["town.rentAutomobile", "town.demolish"]);
  expect(await found("day", { limit: 1 })).toEqual(["town.rentAutomobile"]);
  expect(await found("car")).toEqual([]);
  await expect(found("")).rejects.toMatchObject({ code: 3, message: expect.stringContaining("query") });
  expect((await broker.cli(["tools", "--search", "booking appointments"])).stdout).toMatch(
    /^TOOL.*\ntown\.book_physician .*\n$/,
  );
});

test("a caller finds only what it may call, and what its patterns name", async () => {
  expect(await found("day", {}, channel(broker.address, { token: await token(["town.d*"]) }))).toEqual([
    "town.demolish",
  ]);
  expect(await found("day", { patterns: ["town.*", "!*Auto*"] })).toEqual(["town.demolish"]);
});

test.each(["stdio", "HTTP"])(
  "an MCP client on %s finds and calls through two tools, and rules see the real one",
  async (on) => {
    const client = new Client({ name: "test", version: "1" });
    const url = new URL(`${(await broker.admin.getStatus({})).mcpUrl}?search&tools=town.*,!town.feed`);
    const args = [TENON, "mcp", "--search", "--tools", "town.*,!town.feed"];
    await client.connect(
      on === "stdio"
        ? new StdioClientTransport({ command: process.execPath, args, env: broker.env })
        : new StreamableHTTPClientTransport(url, {
            requestInit: { headers: { authorization: `Bearer ${await token([])}` } },
          }),
    );
    onTestFinished(() => client.close());
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["find_tools", "call_tool"]);
    const { structuredContent } = await client.callTool({
      name: "find_tools",
      arguments: { query: "appointment for a kitten" },
    });
    expect(structuredContent.tools).toMatchObject([
      { name: "town__book_physician", inputSchema: { type: "object" } },
    ]);

    const call = (name, input) =>
      client.callTool({ name: "call_tool", arguments: { name, arguments: input } });
    for (const length of [1, 50_000]) {
      const input = { slots: Array.from({ length }, (_, index) => index) };
      expect((await call("town__book_physician", input)).structuredContent).toEqual(input);
    }
    const failing = (words) => ({ isError: true, content: [{ text: expect.stringContaining(words) }] });
    expect(await call("town__demolish")).toMatchObject(failing("It is listed"));
    expect(await call("town__feed")).toMatchObject(failing("Unknown tool"));
    expect(await call("town__book_physician", "now")).toMatchObject(failing("as an object"));
  },
);

test("a model finds a tool by meaning, and embeds each tool once", async () => {
  const model = await startModelServer({ dimensions: 512 });
  onTestFinished(() => model.close());
  broker.write({ "config.yaml": stringify({ ...CONFIG, llm: model.config }) });
  await broker.admin.reloadConfig({});
  // The first search may give up on a model whose library is still loading.
  await expect.poll(() => found("car", { limit: 1 })).toEqual(["town.rentAutomobile"]);
  await expect.poll(() => found("doctor", { limit: 1 })).toEqual(["town.book_physician"]);
  expect(
    model.requests.flatMap(({ body }) => body.input).filter((text) => text.startsWith("town")),
  ).toHaveLength(4);
});
