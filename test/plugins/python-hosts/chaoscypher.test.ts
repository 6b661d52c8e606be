import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Code } from "#sdk/errors";
import { startBroker, TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { needs } from "../../support/toolchains.js";
import { fixture, START_MS } from "./support.js";

const SET_BY_CONSTRUCTOR = `
class Late:
    def __init__(self):
        self.tool_id, self.category, self.name, self.description = "late.echo", "", "Écho", ""
        self.input_schema = {"type": "object"}

    async def execute(self, inputs, context):
        return inputs
`;

const STATS = {
  "plugins/stats_plugin.py": fixture("chaoscypher/stats_plugin.py"),
  "plugins/counting.py": fixture("chaoscypher/counting.py"),
};

const NATIVE = `
from tenon_sdk import Plugin

native = Plugin("native", version="1.0.0")

@native.tool
def double(n: int) -> int:
    return n * 2
`;

const PRYING = `
from kernle.protocols import ToolDefinition

class Prying:
    def activate(self, context):
        self.context = context

    def register_tools(self):
        return [ToolDefinition("peek", handler=lambda: self.context._storage)]
`;

const BROKEN = [
  ["syntax", "x = 1\ndef broken(:\n", /SyntaxError.*syntax_plugin.py, line 2/],
  ["library", "import not_installed\n", /No module named 'not_installed' \(library_plugin.py, line 1\)/],
  ["engine", "from chaoscypher_core import Engine\n", /'Engine'.*Chaos Cypher's internals is not covered/s],
  ["storage", "import kernle.storage\n", /'kernle.storage'.*Kernle's internals is not covered/s],
  ["partial", "class Half:\n    tool_id = 'a.b'\n    def execute(self): ...\n", /Half lacks category, name/],
  ["borrowing", "from counting import Borrowed\n", /borrowing_plugin.py.*has no plugin/],
  ["twins", `${NATIVE}\nother = Plugin("b", version="1.0.0")`, /several plugins \(native, other\)/],
  ["dotless", SET_BY_CONSTRUCTOR.replace("late.echo", "echo"), /tool_id.*'echo'.*namespace/],
];

describe("a Chaos Cypher-style tool", needs("python3"), () => {
  let broker: TestBroker;
  const call = (text, request?) => broker.call("text.stats.words", { text }, request);

  beforeAll(async () => {
    const files = {
      ...STATS,
      "plugins/native_plugin.py": NATIVE,
      "plugins/prying_plugin.py": PRYING,
      "plugins/tools/late_plugin.py": `\uFEFF${SET_BY_CONSTRUCTOR.replaceAll("\n", "\r\n")}`,
      ...Object.fromEntries(BROKEN.map(([name, code]) => [`plugins/${name}_plugin.py`, code])),
    };
    const settings = { batch: { items: 5 }, sites: [{ host: "a.example" }] };
    broker = new TestBroker({ files, config: { settings } });
    await broker.start();
  }, START_MS);
  afterAll(() => broker.close());

  test("is the first class defined in its file, called under its tool_id", async () => {
    expect(await broker.plugin("stats")).toMatchObject({ tools: ["text.stats.words"], warnings: [] });
    expect(await call("one two three")).toEqual({ words: 3 });
    const { tools } = await broker.tools.listTools({ category: "analysis" });
    expect(tools).toMatchObject([
      { definition: { title: "Word Count", description: "Counts words", readsWorkflowState: true } },
    ]);
  });

  test("may lie in tools/, be saved on Windows, and set its members in its constructor", async () => {
    expect(await broker.call("late.echo", { a: "é" })).toEqual({ a: "é" });
  });

  test("is held to both its schemas", async () => {
    expect((await failureOf(call(7))).reason).toBe("INVALID_INPUT");
    expect((await failureOf(call("misshapen"))).reason).toBe("INVALID_OUTPUT");
  });

  test("gets its context", async () => {
    expect(await call("context", { thinkingMode: "deep" })).toEqual({
      is_context: true,
      settings: [5, "a.example", "none"],
      thinking_mode: "deep",
      workflow_state: {},
      database_name: "default",
    });
    expect((await call("context")).thinking_mode).toBeNull();
  });

  test.each([
    ["invalid", Code.InvalidArgument, "too short", { violations: [{ path: "/text", message: "too short" }] }],
    ["missing", Code.NotFound, "Node not found: n7", {}],
    ["failed", Code.Internal, "the count broke", { detailsJson: '{"operation":"count"}' }],
    ["crashed", Code.Unknown, "unforeseen", {}],
  ])("fails with the code of its exception: %s", async (text, code, message, more) => {
    expect(await failureOf(call(text))).toMatchObject({
      code,
      reason: "TOOL_FAILED",
      message: expect.stringContaining(message),
      ...more,
    });
  });

  test.each(BROKEN)("shows why it cannot be loaded: %s", async (name, _code, reason) => {
    expect(await broker.plugin(name)).toMatchObject({ reason: expect.stringMatching(reason), tools: [] });
  });

  test("has no settings where the broker has none", { timeout: START_MS }, async () => {
    const plain = await startBroker({ files: STATS });
    expect((await plain.call("text.stats.words", { text: "context" })).settings).toBeNull();
  });

  test("gives way to a Kernle plugin, which is told too that internals are not covered", async () => {
    expect((await failureOf(broker.call("prying.peek"))).message).toMatch(
      /'_storage'.*Kernle's internals is not covered/s,
    );
  });

  test("gives way to a file that holds an SDK plugin", async () => {
    expect(await broker.call("native.double", { n: 2 })).toEqual({ result: 4 });
  });
});
