import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { StackService } from "#gen/stacks";
import { Code } from "#sdk/errors";
import { callerFor, newCaller } from "../../broker/policy/access/caller.js";
import { OPERATOR, pluginPrincipal } from "../../broker/policy/access/principal.js";
import { RateLimits } from "../../broker/policy/access/rate-limits.js";
import { Admission } from "../../broker/policy/admission.js";
import { TestBroker } from "../support/broker.js";
import { manyKeys } from "../support/costly.js";

/** `relay` calls a tool for its own call, and `unbound` acts for no call. */
const agent = (name) => `
import { definePlugin } from "tenon-sdk";
let own;
export default definePlugin({
  name: "${name}",
  version: "1.0.0",
  activate: (context) => { own = context; },
  tools: {
    who: { run: (_, { caller }) => ({ caller }) },
    relay: { run: ({ tool, input }, { tools }) => tools.call(tool, input) },
    unbound: { run: ({ tool }) => (tool ? own.tools.call(tool) : own.note("mine")) },
  },
});`;
const OVERRIDE = `
import { definePlugin } from "tenon-sdk";
export default definePlugin({ name: "mine", version: "1.0.0", tools: { merge: { namespace: "data", run: () => ({ mine: true }) } } });`;

const broker = new TestBroker({
  builtins: true,
  files: {
    "plugins/deputy_plugin.js": agent("deputy"),
    "plugins/narrow_plugin.js": agent("narrow"),
    "plugins/mine_plugin.js": OVERRIDE,
    "plugins/greedy/plugin.yaml": "node: index.js\npermissions: [act_as_caller]",
    "plugins/mixed_plugin.js": agent("mixed"),
  },
  config: {
    plugins: {
      mine: { enabled: false },
      deputy: { act_as_caller: true },
      mixed: { act_as_caller: true, permissions: ["llm"] },
      narrow: { permissions: ["memory.write", "tools.call:memory.*", "tools.call:deputy.*"] },
    },
  },
});
beforeAll(async () => {
  await broker.start();
  await broker.stub(StackService).createStack({ id: "main" });
  await broker.stub(StackService).useStack({ id: "main" });
});
afterAll(() => broker.close());

const exactly = async (tool, inputJson) => (await broker.tools.callTool({ tool, inputJson })).outputJson;
const failure = (code, part) => ({ code, message: expect.stringContaining(part) });
async function load(name) {
  for await (const _ of broker.admin.loadPlugin({ name }));
}

describe("the plugin", () => {
  test("registers every tool as built in, fully described", async () => {
    expect(await broker.plugin("builtin")).toMatchObject({
      state: "active",
      origin: "builtin",
      permissions: ["act_as_caller", "network"],
      warnings: [],
    });
    expect(await broker.plugin("shelf")).toBeUndefined();
    const tools = (await broker.tools.listTools({})).tools.filter(({ plugin }) => plugin === "builtin");
    expect(tools).toHaveLength(24);
    for (const { id, definition } of tools) {
      for (const key of ["title", "description", "inputSchemaJson", "outputSchemaJson"])
        expect(definition[key], id).not.toBe("");
      const logged = {
        msg: "tool_registered",
        tool_id: id,
        category: id.split(".")[0],
        path_type: "builtin",
      };
      expect(broker.log).toContainEqual(expect.objectContaining(logged));
    }
  });

  test("gives way to a user's tool of the same id until that is unloaded", async () => {
    await load("mine");
    expect(await broker.call("data.merge", { objects: [] })).toEqual({ mine: true });
    await broker.admin.unloadPlugin({ name: "mine" });
    expect(await broker.call("data.merge", { objects: [] })).toEqual({ result: {} });
  });

  test("can be unloaded, but not removed", async () => {
    await expect(broker.admin.removePlugin({ name: "builtin" })).rejects.toThrow("is built in");
    await broker.admin.unloadPlugin({ name: "builtin" });
    await expect(broker.call("data.merge")).rejects.toThrow("tenon plugin load builtin");
    await load("builtin");
  });
});

describe("act_as_caller", () => {
  const asNarrow = (tool, input) => broker.call("narrow.relay", { tool, input });

  test("a built-in tool has its caller's name and rights", async () => {
    const { id } = await asNarrow("memory.remember", { content: "Quince" });
    expect((await broker.memory.getMemory({ id })).memory.source).toBe("plugin:narrow");
    await expect(asNarrow("memory.search", { query: "quince" })).rejects.toMatchObject(
      failure(Code.PermissionDenied, "plugin:narrow lacks the permission memory.read"),
    );
  });

  test("nested calls on one Pipeline each have their own caller", async () => {
    const answers = await Promise.all([
      asNarrow("deputy.relay", { tool: "deputy.who" }),
      broker.call("deputy.relay", { tool: "deputy.who" }),
    ]);
    expect(answers).toEqual([{ caller: "plugin:narrow" }, { caller: "operator" }]);
    await expect(asNarrow("deputy.relay", { tool: "data.merge" })).rejects.toThrow(
      "plugin:narrow lacks the permission tools.call:data.merge",
    );
  });

  test("outside a call, such a plugin has no rights", async () => {
    await expect(broker.call("deputy.unbound")).rejects.toThrow(
      "plugin:deputy lacks the permission memory.write",
    );
    await expect(broker.call("deputy.unbound", { tool: "deputy.who" })).rejects.toThrow(
      "plugin:deputy lacks the permission tools.call",
    );
  });

  test("any other plugin keeps its own name, and a manifest cannot ask for more", async () => {
    expect(await asNarrow("deputy.who")).toEqual({ caller: "plugin:narrow" });
    expect(await broker.plugin("greedy")).toMatchObject({
      state: "failed",
      reason: expect.stringContaining("permissions"),
    });
  });

  test("the operator's call lends permissions, but not the power to administer", () => {
    const caller = callerFor(
      pluginPrincipal("deputy", ["act_as_caller"]),
      { caller: newCaller(OPERATOR) },
      {},
    );
    const admission = new Admission({ scoreOf: () => 1, scoreFor: () => 1 }, new RateLimits(new Map()));
    expect(() => admission.admit({ caller, needs: "trust.write", rate: "free" })).not.toThrow();
    expect(() => admission.admit({ caller, needs: "operator", rate: "free" })).toThrow(
      "plugin:deputy is not",
    );
  });

  test("permissions that would have no effect are refused", async () => {
    expect((await broker.plugin("mixed")).reason).toContain("cannot hold llm");
  });
});

describe("data and logic", () => {
  test.each([
    ["a.b[1].c", 2, true],
    ["a.b.0", null, true],
    [["x.y"], 3, true],
    ["a.b.2", "none", false],
    ["a.b.length", "none", false],
    ["a.constructor", "none", false],
    [["x.y", 0], "none", false],
  ])("data.extract of %j", async (path, value, found) => {
    const source = { a: { b: [null, { c: 2 }] }, "x.y": 3 };
    expect(await broker.call("data.extract", { source, path, default: "none" })).toEqual({ value, found });
  });

  test("data.merge is shallow unless told otherwise", async () => {
    const objects = [{ a: { x: 1 }, b: [1], c: { x: 1 } }, { a: { y: 2 }, b: [2], c: null }, { c: { y: 2 } }];
    expect((await broker.call("data.merge", { objects })).result).toEqual({
      a: { y: 2 },
      b: [2],
      c: { y: 2 },
    });
    expect((await broker.call("data.merge", { objects, strategy: "deep" })).result).toEqual({
      a: { x: 1, y: 2 },
      b: [2],
      c: { y: 2 },
    });
  });

  test("numbers and keys pass through exactly", async () => {
    const odd = '{"n":[9007199254740993,1.10,1e-400,-0],"__proto__":{"a":1}}';
    expect(await exactly("data.extract", ` { "source" : { "k" : ${odd} }, "path": "k" }`)).toBe(
      `{"value":${odd},"found":true}`,
    );
    expect(await exactly("data.merge", `{"objects":[{"n":1},${odd}]}`)).toBe(`{"result":${odd}}`);
    expect(await exactly("logic.conditional", `{"condition":false,"if_true":1,"if_false":${odd}}`)).toBe(
      `{"result":${odd},"branch_taken":"false"}`,
    );
  });
});

test("large data and a costly template are worked on in threads, and a small call passes them", async () => {
  const source = manyKeys(2000);
  // Twice what the main thread takes on, and far within the two seconds that a thread may render for.
  const template = "{% for n in (1..20000) %}{% endfor %}done";
  const slow = broker.call("template.render", { template });
  const quick = broker.call("logic.conditional", { condition: true, if_true: 1 });
  expect(await Promise.race([slow, quick])).toEqual({ result: 1, branch_taken: "true" });
  expect(await broker.call("data.extract", { source, path: "k7" })).toEqual({ value: 7, found: true });
  expect(await broker.call("data.merge", { objects: [source, { k0: 1 }] })).toEqual({
    result: { ...source, k0: 1 },
  });
  expect(await slow).toEqual({ text: "done" });
});

describe("template.render", () => {
  test("inserts values as they are, once", async () => {
    const template =
      "{{ a }} {{ a | escape }} {{ list }} {{ id }}{% for n in list %}{{ n }}{% endfor %}{% if no %}!{% endif %}{{ no | default: '.' }}";
    const values = '{"a":"<b>&{{ id }}","list":[1,2],"id":9007199254740993}';
    expect(
      JSON.parse(
        await exactly("template.render", `{"template":${JSON.stringify(template)},"values":${values}}`),
      ),
    ).toEqual({
      text: "<b>&{{ id }} &lt;b&gt;&amp;{{ id }} [1,2] 900719925474099312.",
    });
  });

  test.each([
    ["{{ missing }}", Code.InvalidArgument, "missing"],
    ["{{ a.constructor }}", Code.InvalidArgument, "a.constructor"],
    ["{% if", Code.InvalidArgument, "line:1"],
    ["{% include 'plugin.yaml' %}", Code.InvalidArgument, "Failed to lookup"],
    ["{% for n in (1..1000000000) %}x{% endfor %}", Code.ResourceExhausted, "limit"],
  ])("refuses %s", async (template, code, part) => {
    await expect(broker.call("template.render", { template, values: { a: {} } })).rejects.toMatchObject(
      failure(code, part),
    );
  });
});

test.each([
  ["text.summarize", { text: "a" }, "llm.chat_model"],
  ["ai.prompt", { prompt: "a" }, "llm.chat_model"],
  ["ai.extract_json", { text: "a", schema: {} }, "llm.chat_model"],
  ["ai.generate_embedding", { text: "a" }, "llm.embedding_model"],
  ["ai.vector_search", { query: "a" }, "llm.embedding_model"],
])("with no model, %s names the key to set", async (tool, input, key) => {
  await expect(broker.call(tool, input)).rejects.toMatchObject(failure(Code.FailedPrecondition, key));
});
