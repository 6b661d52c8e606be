import { Readable } from "node:stream";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { TokenService } from "#gen/tokens";
import { TestBroker } from "../../support/broker.js";
import { journal } from "../../support/raw-plugins.js";
import { needs } from "../../support/toolchains.js";
import { NEW_REVISION, OLD_REVISION, python, stdioTarget, typescript1, typescript2 } from "./clients.js";
import { IMAGE, LONG_NAME, SHOP } from "./fixtures.js";

const CLIENTS = [
  { client: "TypeScript 1", connect: typescript1, revision: OLD_REVISION },
  { client: "TypeScript 2", connect: typescript2, revision: OLD_REVISION },
  { client: "TypeScript 2", connect: typescript2, revision: NEW_REVISION },
  { client: "Python", connect: python, revision: OLD_REVISION },
  { client: "Python", connect: python, revision: NEW_REVISION },
];
const TABLE = ["stdio", "HTTP"].flatMap((transport) => CLIENTS.map((row) => ({ ...row, transport })));

let broker: TestBroker;
const targets = {};

beforeAll(async () => {
  broker = await new TestBroker({ ...SHOP, args: ["--mcp-listen", "127.0.0.1:0"] }).start();
  const { value } = await broker.stub(TokenService).createToken({ name: "mcp" });
  targets.HTTP = {
    url: (await broker.admin.getStatus({})).mcpUrl,
    headers: { authorization: `Bearer ${value}` },
  };
  targets.stdio = stdioTarget(broker);
  await broker.cli(["memory", "add", "The kettle is broken"]);
});
afterAll(() => broker.close());

function describeClient({ connect, revision, transport }) {
  const onChange = vi.fn();
  let client: Awaited<ReturnType<typeof connect>>;
  let tools = [];
  const listed = (name) => tools.find((tool) => tool.name === name);

  beforeAll(async () => {
    client = await connect(targets[transport], onChange, revision);
    ({ tools } = await client.list());
  }, 180_000);
  afterAll(() => client?.close());

  test("lists a tool with its title, schemas and annotations", () => {
    const schema = { type: "object", properties: { title: { type: "string" } }, required: ["title"] };
    expect(client.revision).toBe(revision);
    expect(listed("shop__add")).toEqual({
      name: "shop__add",
      title: "Add a book",
      description: "Puts a book on the shelf",
      inputSchema: schema,
      outputSchema: schema,
      annotations: { readOnlyHint: true, idempotentHint: true, destructiveHint: false },
    });
  });

  test("calls by listed name, id or alias, as client:mcp", async () => {
    for (const name of ["shop__add", "shop.add", "nickname", "shop__nick"]) {
      expect(await client.call(name, { title: "Emma" })).toMatchObject({
        content: [{ type: "text", text: '{"title":"Emma"}' }],
        structuredContent: { title: "Emma" },
      });
    }
    expect([listed("nickname")?.title, listed("shop__nick")]).toEqual(["shop.nick", undefined]);
    expect((await client.call("shop__whoami")).structuredContent).toEqual({ caller: "client:mcp" });
  });

  test("gives look-alike and long ids distinct names that model APIs accept", async () => {
    const names = tools.map(({ name }) => name);
    expect(new Set(names).size).toBe(names.length);
    for (const name of names) expect(name).toMatch(/^[\w-]{1,64}$/);
    for (const id of ["shop.a.b", "shop.a__b", "shop__a.b", `shop.${LONG_NAME}1`, `shop.${LONG_NAME}2`]) {
      const { name } = tools.find(({ title }) => title === id);
      expect((await client.call(name, { id })).structuredContent).toEqual({ id });
    }
  });

  test("adapts awkward schemas, and the client accepts their outputs", async () => {
    expect(listed("shop__untyped").inputSchema.type).toBe("object");
    expect(listed("shop__area").inputSchema).not.toHaveProperty("oneOf");
    expect(Object.keys(listed("shop__area").inputSchema.properties)).toEqual(["kind", "radius", "side"]);
    for (const [name, input] of Object.entries({
      untyped: { anything: [1] },
      area: { kind: "square", side: 2 },
      pair: { pair: ["a", 1] },
      price: { value: 0.07 },
      word: { value: "été" },
      dashed: { value: "_-" },
    })) {
      expect((await client.call(`shop__${name}`, input)).structuredContent).toEqual(input);
    }
    expect((await client.call("shop__area", { kind: "square", radius: 2 })).isError).toBe(true);
  });

  test("passes content blocks on, from an output or a failure", async () => {
    const result = await client.call("shop__echo", { text: "", _content: [IMAGE] });
    expect([result.content, result.structuredContent]).toEqual([[IMAGE], undefined]);
    const large = { ...IMAGE, data: "AAAA".repeat(5000) };
    const failed = await client.call("shop__fail", { details: { _content: [large] } });
    expect(failed).toMatchObject({ isError: true, content: [large] });
  });

  test.each([
    ["shop__add", { title: 7 }, /^INVALID_ARGUMENT: .*\/title.*must be string/],
    ["shop__fail", { details: { shelf: 3 } }, /^NOT_FOUND: No such book\nDetails: {"shelf":3}$/],
    ["shop__guarded", {}, /^PERMISSION_DENIED: .*needs a trust of 0.99/],
  ])("tells the model why %s failed", async (name, input, text) => {
    const result = await client.call(name, input);
    expect(result).toMatchObject({ isError: true, content: [{ text: expect.stringMatching(text) }] });
  });

  test("makes an unknown tool a protocol error", async () => {
    await expect(client.call("shop__ad")).rejects.toMatchObject({
      code: -32602,
      message: expect.stringMatching(/Unknown tool "shop__ad".*shop__add/),
    });
  });

  test("hears progress, and cancels the plugin's work", async () => {
    const cancels = () => journal(broker, "shop").filter((event) => event === "cancel").length;
    const before = cancels();
    const abort = new AbortController();
    const onprogress = vi.fn(() => abort.abort());
    await expect(client.call("shop__slow", {}, { signal: abort.signal, onprogress })).rejects.toThrow();
    expect(onprogress.mock.calls).toMatchObject([[{ progress: 1, total: 2, message: "Half way" }]]);
    await expect.poll(cancels).toBe(before + 1);
  });

  test("hears that the list changed, and the other names stay", async () => {
    const names = async () => (await client.list()).tools.map(({ name }) => name);
    const all = await names();
    for (const [change, expected] of [
      [() => broker.admin.unloadPlugin({ name: "extra" }), all.filter((name) => !name.startsWith("extra__"))],
      [() => Readable.from(broker.admin.loadPlugin({ name: "extra" })).toArray(), all],
    ]) {
      onChange.mockClear();
      await change();
      await vi.waitFor(() => expect(onChange).toHaveBeenCalled(), 30_000);
      await expect.poll(names).toEqual(expected);
    }
  });

  test("reads working memory", async () => {
    expect((await client.read("tenon://memory/working")).contents).toMatchObject([
      { mimeType: "text/markdown", text: expect.stringContaining("The kettle is broken") },
    ]);
    await expect(client.read("tenon://nothing")).rejects.toThrow(/not found/i);
  });
}

for (const row of TABLE) {
  const options = row.connect === python ? needs("python3") : {};
  describe(`${row.client}, ${row.revision}, over ${row.transport}`, options, () => describeClient(row));
}
