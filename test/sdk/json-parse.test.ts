import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { parseJson } from "#sdk/json-parse";
import { runs } from "../api/faults/arbitraries.js";
import { rule } from "../policy/approvals/support.js";
import { startBroker } from "../support/broker.js";
import { failureOf, lab } from "../support/lab.js";

test("keys are read as written, whichever were read before", () => {
  const text = fc.constantFrom("a", "", "0", "\\", '"', "\n", "\\n", '\\":', '":', "é", "__proto__");
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      text,
      fc.array(tie("value"), { maxLength: 3 }),
      fc.array(fc.tuple(text, tie("value")), { maxLength: 3 }).map(Object.fromEntries),
    ),
  }));
  const survives = (given, indent) =>
    void expect(JSON.stringify(parseJson(JSON.stringify(given, null, indent)))).toBe(JSON.stringify(given));
  fc.assert(fc.property(value, fc.nat(1), survives), runs(1000));
});

test("a repeated key, a space before a colon, great depth and bad text are taken as JSON.parse takes them", () => {
  expect(Object.entries(parseJson('{"a":1,"b":2,"\\u0061" \n:3}'))).toEqual([
    ["a", 3],
    ["b", 2],
  ]);
  let deep = parseJson(`${'{"\\n":'.repeat(20_000)}7${"}".repeat(20_000)}`);
  for (let level = 0; level < 20_000; level++) deep = deep["\n"];
  expect(deep).toBe(7);
  expect(() => parseJson('{"\\n":}')).toThrow(SyntaxError);
});

test("an earlier call's keys cannot hide a key from a rule", async () => {
  const rules = [rule("deny", { if: "has(input.force)" })];
  const broker = await startBroker({ files: { ...lab("lab"), "config.yaml": stringify({ rules }) } });
  const call = (inputJson: string) => broker.tools.callTool({ tool: "lab.echo", inputJson });
  await call('{"unusual":1,"\\\\u006":true}');
  expect((await failureOf(call('{"unusual":1,"\\u0066orce":true}'))).reason).toBe("DENIED_BY_RULE");
});
