import { setMaxListeners } from "node:events";
import { describe, expect, test } from "vitest";
import { CHECK_JSON, VALIDATE_SCHEMA } from "../../broker/base/schemas/schema.js";
import { DOUBLING_SCHEMA, wideSchema } from "../support/costly.js";
import { openWorkers } from "../support/memory.js";

const check = (schema: object, value: unknown) => ({
  schema: { json: JSON.stringify(schema) },
  json: JSON.stringify(value),
  maxDepth: 128,
  fillDefaults: true,
});
const ENDLESS = check(DOUBLING_SCHEMA, {});
const NEEDS_A_THREAD = check({ properties: { v: { pattern: "^(?=a)" }, n: { default: 1 } } }, { v: "a" });
const MANY_NUMBERS = Array.from({ length: 50_000 }, (_, index) => index);

describe("on the event loop", () => {
  test("a small check is answered at once, with no promise", () => {
    const properties = { v: { pattern: "^a+$" }, at: { format: "date" }, n: { default: 1 } };
    const checked = openWorkers().run(CHECK_JSON, check({ properties }, { v: "aa", at: "2024-02-29" }), {
      owner: "a",
    });
    expect(checked).toBe('{"v":"aa","at":"2024-02-29","n":1}');
  });

  const repeated = (rule: object) => ({ properties: { v: { allOf: Array(100).fill(rule) } } });
  test.each([
    ["references that double", ENDLESS],
    ["a pattern that backtracks", NEEDS_A_THREAD],
    ["a pattern that expands", check({ pattern: "a{1000}".repeat(100) }, {})],
    [
      "a pattern on long text",
      check({ properties: { v: { pattern: "(a|b){100}c" } } }, { v: "a".repeat(1e5) }),
    ],
    ["long text, measured over and over", check(repeated({ minLength: 1 }), { v: "a".repeat(1e5) })],
    [
      "a list, compared over and over",
      check(repeated({ uniqueItems: true }), { v: MANY_NUMBERS.slice(0, 1000) }),
    ],
    [
      "a long key above many values",
      check({ additionalProperties: { items: { $ref: "#" } } }, { ["/".repeat(1e4)]: [1] }),
    ],
    [
      "defaults that multiply",
      check(
        { properties: { v: { items: { properties: { a: { default: MANY_NUMBERS.slice(0, 500) } } } } } },
        { v: Array(500).fill({}) },
      ),
    ],
    ["many values", check({}, { v: MANY_NUMBERS })],
    ["a wide schema", check(wideSchema(2000), {})],
  ])("there is no room for %s", (_, costly) => {
    expect(openWorkers().inline(CHECK_JSON.run, costly, "a")).toBeTypeOf("symbol");
  });

  test("an owner's tasks share one budget for each turn, which stops neither its tiny ones nor another's", async () => {
    const workers = openWorkers();
    const fits = (owner, v) => workers.inline(CHECK_JSON.run, check({}, { v }), owner) === undefined;
    const medium = MANY_NUMBERS.slice(0, 2000);
    const outcomes = Array.from({ length: 100 }, () => fits("a", medium));
    expect([outcomes[0], outcomes[99], fits("a", 1), fits("b", medium)]).toEqual([true, false, true, true]);
    await new Promise(setImmediate);
    expect(fits("a", medium)).toBe(true);
  });
});

describe("in threads", () => {
  test("one owner's endless tasks are ended one by one, and another's goes ahead of them", async () => {
    const workers = openWorkers({ max_workers: 2, worker_timeout: "300ms" });
    const leave = new AbortController();
    setMaxListeners(0, leave.signal);
    const [first, second, ...rest] = Array.from({ length: 20 }, () =>
      workers.for("a", leave.signal)(CHECK_JSON, ENDLESS),
    );
    const others = Promise.allSettled(rest);
    expect(await workers.for("b")(CHECK_JSON, NEEDS_A_THREAD)).toBe('{"v":"a","n":1}');
    const refusal = [{ path: "", message: "could not be checked within 300 ms (limits.worker_timeout)" }];
    expect([await first, await second]).toEqual([refusal, refusal]);
    leave.abort(new Error("left"));
    expect((await others).at(-1)).toEqual({ status: "rejected", reason: new Error("left") });
    expect(await workers.for("a")(CHECK_JSON, NEEDS_A_THREAD)).toBe('{"v":"a","n":1}');
  });

  test("a schema of 2,000 properties works, and a task's own failure keeps its reason", async () => {
    const run = openWorkers().for("a");
    const schema = wideSchema(2000);
    schema.properties.p7.default = "seven";
    await run(VALIDATE_SCHEMA, { json: JSON.stringify(schema) });
    expect(await run(CHECK_JSON, check(schema, { p1999: "x" }))).toBe('{"p1999":"x","p7":"seven"}');
    expect(await run(CHECK_JSON, check(schema, { p0: 0, p1999: 1 }))).toEqual([
      { path: "/p0", message: "must be string, not number" },
      { path: "/p1999", message: "must be string, not number" },
    ]);
    const broken = { json: JSON.stringify({ ...schema, patternProperties: { "(": { type: "string" } } }) };
    await expect(run(VALIDATE_SCHEMA, broken)).rejects.toMatchObject({ reason: "INVALID_SCHEMA" });
  });
});
