import { create } from "@bufbuild/protobuf";
import { pino } from "pino";
import { expect, test } from "vitest";
import { ToolDefinitionSchema } from "#gen/tools";
import { resolveLimits } from "../../broker/base/config/limits.js";
import { MemoryBudget } from "../../broker/base/memory-budget.js";
import { newCaller } from "../../broker/policy/access/caller.js";
import { OPERATOR } from "../../broker/policy/access/principal.js";
import { RateLimits } from "../../broker/policy/access/rate-limits.js";
import { Admission } from "../../broker/policy/admission.js";
import { Dispatcher } from "../../broker/tools/dispatcher.js";
import { ToolRegistry } from "../../broker/tools/registry.js";
import { compileTools } from "../../broker/tools/tool.js";
import { DOUBLING_SCHEMA, manyKeys } from "../support/costly.js";
import { openMemory, openWorkers } from "../support/memory.js";

const LARGE = manyKeys();

/** A dispatcher with one tool, which echoes its input and has the secret "hunter2". */
async function echoing(input: object, output = {}) {
  const { stacks, trust } = await openMemory();
  const workers = openWorkers();
  const log = pino({ enabled: false });
  const registry = new ToolRegistry(log);
  const heard = [];
  const provider = {
    name: "p",
    principalId: "plugin:p",
    execute({ input, succeed }) {
      heard.push("sent");
      succeed(input, { masked: ["hunter2"] });
    },
  };
  const register = async (schema) => {
    const schemas = { inputSchemaJson: JSON.stringify(schema), outputSchemaJson: JSON.stringify(output) };
    const definition = create(ToolDefinitionSchema, { name: "t", ...schemas });
    registry.set(provider, (await compileTools(provider, [definition], { previous: [], workers })).tools);
  };
  await register(input);
  const admission = new Admission(trust, new RateLimits(new Map()));
  const deps = { workers, registry, admission, stacks, limits: resolveLimits(), log, explainMissing() {} };
  const dispatcher = new Dispatcher({ ...deps, budget: new MemoryBudget(Infinity) });
  dispatcher.addMonitor({
    started: () => heard.push("started"),
    ended: (_, error) => heard.push(`ended ${error?.reason ?? "well"}`),
    refused: (_, error) => heard.push(`refused ${error.reason}`),
  });
  const call = (value, { signal = new AbortController().signal, ...more } = {}) =>
    dispatcher.call({ tool: "p.t", inputJson: JSON.stringify(value), ...more }, newCaller(OPERATOR), {
      signal,
    });
  return { call, heard, register };
}

test("a small call passes a large one, whose defaults are filled in all the same", async () => {
  const { call, heard } = await echoing({ properties: { n: { default: 1 } } });
  const large = call(LARGE);
  expect(heard).toEqual([]);
  const small = call({});
  expect(heard).toEqual(["started", "sent", "ended well"]);
  expect(await small).toBe('{"n":1}');
  expect(await large).toBe(JSON.stringify({ ...LARGE, n: 1 }));
  expect(heard.slice(3)).toEqual(["started", "sent", "ended well"]);
});

test("a held call can be cancelled, run out of time or be refused, and monitors hear of each once", async () => {
  const { call, heard } = await echoing(DOUBLING_SCHEMA);
  const leave = new AbortController();
  const cancelled = call({}, { signal: leave.signal });
  leave.abort();
  await expect(cancelled).rejects.toMatchObject({ reason: "CANCELLED", mayHaveRun: false });
  await expect(call({}, { timeoutMs: 20 })).rejects.toMatchObject({ reason: "DEADLINE_EXCEEDED" });
  await expect(call({})).rejects.toThrow("could not be checked within 500 ms (limits.worker_timeout)");
  expect(heard).toEqual(["refused CANCELLED", "refused DEADLINE_EXCEEDED", "refused INVALID_INPUT"]);
});

test("a held call is checked again if its tool changes meanwhile", async () => {
  const { call, heard, register } = await echoing({});
  const held = call(LARGE);
  await register({ required: ["more"] });
  await expect(held).rejects.toThrow('the required property "more" is missing');
  expect(heard).toEqual(["started", "ended INVALID_INPUT"]);
});

test("the error for a large output that breaks its schema quotes no secret", async () => {
  const { call, heard } = await echoing({}, { additionalProperties: { type: "number" } });
  await expect(call({ ...LARGE, hunter2: "x" })).rejects.toThrow("/[secret]: must be number, not string");
  expect(heard).toEqual(["started", "sent", "ended INVALID_OUTPUT"]);
});
