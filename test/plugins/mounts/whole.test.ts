import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { TokenService } from "#gen/tokens";
import { deferred } from "../../../broker/base/waiting.js";
import { TENON, TestBroker } from "../../support/broker.js";
import { ANNOTATIONS, ICONS, library } from "./library.js";

const command = [process.execPath, join(import.meta.dirname, "library.js")];
const session = new StreamableHTTPServerTransport({ sessionIdGenerator: () => "one" });
const http = createServer({ keepAliveTimeout: 0 }, (request, response) =>
  session.handleRequest(request, response),
);
const MOUNTS = ["new", "old", "web"];
let broker: TestBroker;
let url: string;

beforeAll(async () => {
  await library().connect(session);
  await once(http.listen(0, "127.0.0.1"), "listening");
  const mounts = {
    new: { command: [...command, "modern"] },
    old: { command },
    web: { url: `http://127.0.0.1:${http.address().port}/mcp` },
  };
  broker = await new TestBroker({
    args: ["--mcp-listen", "127.0.0.1:0"],
    files: Object.fromEntries(
      MOUNTS.map((name) => [`plugins/${name}/plugin.yaml`, stringify({ mcp: mounts[name] })]),
    ),
    config: {
      limits: { start_timeout: "100s", health_interval: "1h" },
      rules: [
        // biome-ignore lint/suspicious/noThenProperty: a key of a rule
        { tools: "*.resources/read", if: "input.uri.endsWith('/13')", then: "deny", reason: "Unlucky" },
      ],
    },
  }).start();
  url = (await broker.admin.getStatus({})).mcpUrl;
});

afterAll(async () => {
  await broker.close();
  http.close().closeAllConnections();
});

async function connect({
  on = "HTTP",
  era = "2025",
  name = "reader",
  token = {},
  query = "",
  onElicit = undefined,
}) {
  const client = new Client(
    { name: "test", version: "1" },
    {
      versionNegotiation: { mode: era === "2025" ? "legacy" : { pin: "2026-07-28" } },
      capabilities: onElicit ? { elicitation: {} } : {},
    },
  );
  if (onElicit) client.setRequestHandler("elicitation/create", ({ params }) => onElicit(params));
  const { value } = await broker.stub(TokenService).createToken({ name, ...token });
  await client.connect(
    on === "stdio"
      ? new StdioClientTransport({
          command: process.execPath,
          args: [TENON, "mcp", "--token", value],
          env: broker.env,
        })
      : new StreamableHTTPClientTransport(new URL(url + query), {
          requestInit: { headers: { authorization: `Bearer ${value}` } },
        }),
  );
  onTestFinished(() => client.close());
  return client;
}

const accepting = ({ message }) => ({ action: "accept", content: { name: `Answer to ${message}` } });
const asked = async (client, mount, input = {}) =>
  JSON.parse((await client.callTool({ name: `${mount}__ask`, arguments: input })).content[0].text);

describe.each([
  { on: "HTTP", era: "2025" },
  { on: "HTTP", era: "2026" },
  { on: "stdio", era: "2025" },
  { on: "stdio", era: "2026" },
])("a $era client on $on", (how) => {
  test("gets the resources, prompts and completions of each mount, and its questions", async () => {
    const client = await connect({ ...how, onElicit: accepting });
    expect((await client.listPrompts()).prompts.map(({ name }) => name)).toEqual(
      MOUNTS.map((name) => `${name}__review`),
    );
    const { resources } = await client.listResources();
    const { resourceTemplates } = await client.listResourceTemplates();
    for (const mount of MOUNTS) {
      const uri = `tenon://mounts/${mount}/book://emma`;
      expect(resources).toContainEqual({ name: "emma", uri });
      const { content } = await client.callTool({ name: `${mount}__find` });
      expect(content.map((link) => link.uri)).toEqual([uri, "https://example.com/emma"]);
      expect((await client.readResource({ uri })).contents).toEqual([
        { uri, text: "The text of book://emma" },
      ]);

      const uriTemplate = `tenon://mounts/${mount}/book://{title}/{chapter}`;
      expect(resourceTemplates).toContainEqual({ name: "chapter", uriTemplate });
      expect((await client.readResource({ uri: `${uri}/2` })).contents[0].text).toBe(
        "The text of book://emma/2",
      );

      const name = `${mount}__review`;
      const { messages } = await client.getPrompt({ name, arguments: { title: "Emma" } });
      expect(messages).toMatchObject([{ content: { text: "Review Emma" } }, { content: { uri } }]);

      const complete = async (ref) =>
        (await client.complete({ ref, argument: { name: "title", value: "Em" } })).completion.values;
      expect(await complete({ type: "ref/prompt", name })).toEqual(["Emma of review"]);
      expect(await complete({ type: "ref/resource", uri: uriTemplate })).toEqual([
        "Emma of book://{title}/{chapter}",
      ]);

      expect(await asked(client, mount)).toEqual(accepting({ message: "Who?" }));
      expect(await asked(client, mount, { url: "https://example.com/pay" })).toEqual({ action: "decline" });
    }
  });
});

describe.each(["2025", "2026"])("a %s client", (era) => {
  test("gets instructions with any of a mount's tools, and nothing that its token does not allow", async () => {
    const client = await connect({ era, token: { tools: ["old.find", "web.prompts/get"] } });
    expect(client.getInstructions().match(/^# \w+|Find a book/gm)).toEqual([
      "# old",
      "Find a book",
      "# web",
      "Find a book",
    ]);
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["old__find"]);
    expect((await client.listPrompts()).prompts.map(({ name }) => name)).toEqual(["web__review"]);
    expect((await client.listResources()).resources.map(({ uri }) => uri)).toEqual([
      "tenon://memory/working",
    ]);
    await expect(client.readResource({ uri: "tenon://mounts/old/book://emma" })).rejects.toThrow("not found");
    await expect(client.getPrompt({ name: "old__review" })).rejects.toThrow('Unknown prompt "old__review"');
    await expect(client.callTool({ name: "web.prompts/get" })).rejects.toThrow("Unknown tool");
  });

  test("that takes no questions declines them", async () => {
    const client = await connect({ era });
    for (const mount of MOUNTS) expect(await asked(client, mount)).toEqual({ action: "decline" });
  });

  test.each(MOUNTS)("gets its own question of %s, while another's is open", async (mount) => {
    const [heard, answer] = [deferred(), deferred()];
    const slow = await connect({
      era,
      name: "slow",
      onElicit: (params) => {
        heard.resolve(params);
        return answer.promise;
      },
    });
    const first = asked(slow, mount, { message: "First?" });
    expect(await heard.promise).toMatchObject({ message: "First?" });
    const quick = await connect({ era, name: "quick", onElicit: accepting });
    expect(await asked(quick, mount, { message: "Second?" })).toEqual(accepting({ message: "Second?" }));
    answer.resolve({ action: "cancel" });
    expect(await first).toEqual({ action: "cancel" });
  });
});

test("a caller that is no MCP client declines, and reads by the method's id", async () => {
  expect((await broker.call("old.ask")).text).toBe('{"action":"decline"}');
  expect(await broker.call("new.resources/read", { uri: "book://emma" })).toEqual({
    contents: [{ uri: "book://emma", text: "The text of book://emma" }],
  });
  await expect(broker.call("new.resources/read", { uri: "book://none" })).rejects.toMatchObject({ code: 5 });
  const { tools } = await broker.tools.listTools({});
  expect(tools.filter(({ id }) => id.includes("/"))).toEqual([]);
});

test("rules and the history cover a read", async () => {
  const client = await connect({ name: "unlucky" });
  await client.readResource({ uri: "tenon://mounts/web/book://emma/12" });
  await expect(client.readResource({ uri: "tenon://mounts/web/book://emma/13" })).rejects.toThrow("Unlucky");
  const { stdout } = await broker.cli(["calls", "--caller", "client:unlucky"]);
  expect(stdout.match(/web\.resources\/read/g)).toHaveLength(2);
  expect(stdout).toContain("DENIED_BY_RULE");
});

test("a server's own URI or name is good while only one mount may have it", async () => {
  const all = await connect({});
  await expect(all.readResource({ uri: "book://emma" })).rejects.toThrow("tenon://mounts/new/book://emma or");
  await expect(all.getPrompt({ name: "review" })).rejects.toThrow("new__review or old__review");
  const one = await connect({ query: "?tools=old.*" });
  expect((await one.readResource({ uri: "book://emma" })).contents).toMatchObject([{ uri: "book://emma" }]);
  expect((await one.getPrompt({ name: "review", arguments: { title: "Emma" } })).messages).toHaveLength(2);
  await expect(one.readResource({ uri: "tenon://mounts/new/book://emma" })).rejects.toThrow("not found");
});

test("annotations and icons pass through, and destructiveHint is the trait", async () => {
  const { tools } = await (await connect({})).listTools();
  const burn = tools.find(({ name }) => name === "new__burn");
  expect(burn).toMatchObject({ annotations: ANNOTATIONS, icons: ICONS, _meta: { shelf: 7 } });
  expect((await broker.tools.listTools({ id: "new.burn" })).tools[0].definition.destructive).toBe(true);
});

test("a client hears of a new resource", async () => {
  const client = await connect({ on: "stdio" });
  const uris = async () => (await client.listResources()).resources.map(({ uri }) => uri);
  await uris();
  const changed = deferred();
  client.setNotificationHandler("notifications/resources/list_changed", async () => {
    if ((await uris()).includes("tenon://mounts/new/book://persuasion")) changed.resolve(true);
  });
  await broker.call("new.buy", { title: "persuasion" });
  expect(await changed.promise).toBe(true);
});
