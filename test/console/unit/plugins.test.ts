import fc from "fast-check";
import { expect, test } from "vitest";
import { configChanges } from "../../../console/src/screens/plugins/config-changes.js";
import { appendLines, MAX_LINES } from "../../../console/src/screens/plugins/log-lines.js";
import { sourceOf } from "../../../console/src/screens/plugins/source.js";
import { differences, editOf } from "../../../console/src/screens/plugins/tool-diff.js";

test("only the keys that changed are sent, with every digit", () => {
  expect(configChanges('{"a":1,"b":2,"n":9007199254740992}', '{"n":9007199254740993,"a":1}')).toEqual([
    { key: "b" },
    { key: "n", valueJson: "9007199254740993" },
  ]);
  expect([configChanges("{}", "[]"), configChanges("{}", "{")]).toEqual([undefined, undefined]);
});

test("a difference reaches into schemas, and tells a string from a number", () => {
  const tool = (n) =>
    JSON.stringify({ name: "get", input_schema_json: JSON.stringify({ properties: { n } }) });
  expect(differences(tool({ default: 1 }), tool({ default: "1", title: "N" }))).toEqual([
    { path: ["input_schema", "properties", "n", "default"], before: "1", after: '"1"' },
    { path: ["input_schema", "properties", "n", "title"], before: undefined, after: "N" },
  ]);
});

test("an edit holds both texts whole", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "b", " ", "\n", "😀") });
  const holdsBoth = fc.property(text, text, (before, after) => {
    const { start, removed, added, end } = editOf(before, after);
    expect([start + removed + end, start + added + end]).toEqual([before, after]);
  });
  fc.assert(holdsBoth, { seed: 1 });
});

test("a server's command is split at spaces outside quotes", () => {
  const { source } = sourceOf("mcpCommand", {
    name: "notes",
    mcpCommand: `node "my notes.js" --a='b c'`,
    env: "A=b=c\n",
  });
  expect(source.value).toMatchObject({ command: ["node", "my notes.js", "--a=b c"], env: { A: "b=c" } });
  const { problems } = sourceOf("mcpCommand", { mcpCommand: 'node "x', env: "A" });
  expect(Object.keys(problems).sort()).toEqual(["env", "mcpCommand", "name"]);
});

test("a log keeps its last lines, without colour codes", () => {
  const lines = appendLines(appendLines([], Array(MAX_LINES).fill("old")), ["\u001b[31mred\u001b[0m"]);
  expect([lines.length, lines.at(-1)]).toEqual([MAX_LINES, { number: MAX_LINES + 1, text: "red" }]);
});
