import { create } from "@bufbuild/protobuf";
import { pino } from "pino";
import { expect, test } from "vitest";
import { ToolDefinitionSchema } from "#gen/tools";
import { resolveLimits } from "../../broker/base/config/limits.js";
import { cancelled } from "../../broker/base/errors.js";
import { newCaller } from "../../broker/policy/access/caller.js";
import { OPERATOR } from "../../broker/policy/access/principal.js";
import { RateLimits } from "../../broker/policy/access/rate-limits.js";
import { Admission } from "../../broker/policy/admission.js";
import { Dispatcher } from "../../broker/tools/dispatcher.js";
import { ToolRegistry } from "../../broker/tools/registry.js";
import { compileTools } from "../../broker/tools/tool.js";
import { openMemory, openWorkers } from "../support/memory.js";

test("a monitor that throws costs no caller its answer, and no other monitor its news", async () => {
  const { stacks, trust } = await openMemory();
  const workers = openWorkers();
  const log = pino({ enabled: false });
  const registry = new ToolRegistry(log);
  const provider = {
    name: "p",
    principalId: "plugin:p",
    execute: ({ call, input, succeed }) => (input === "{}" ? succeed("{}") : call.fail(cancelled("no"))),
  };
  const { tools } = await compileTools(provider, [create(ToolDefinitionSchema, { name: "t" })], {
    previous: [],
    workers,
  });
  registry.set(provider, tools);
  const admission = new Admission(trust, new RateLimits(new Map()));
  const limits = resolveLimits();
  const dispatcher = new Dispatcher({
    workers,
    registry,
    admission,
    stacks,
    limits,
    log,
    explainMissing: () => {},
  });
  const broken = () => {
    throw new Error("broken");
  };
  const heard = [];
  dispatcher.addMonitor({ started: broken, ended: broken, refused: broken });
  dispatcher.addMonitor({ ended: () => heard.push("ended"), refused: () => heard.push("refused") });

  const call = (tool, inputJson) =>
    dispatcher.call({ tool, inputJson }, newCaller(OPERATOR), { signal: new AbortController().signal });
  expect(await call("p.t", "{}")).toBe("{}");
  await expect(call("p.t", '{"fail":true}')).rejects.toMatchObject({ reason: "CANCELLED" });
  await expect(call("p.missing", "{}")).rejects.toMatchObject({ reason: "TOOL_NOT_FOUND" });
  expect(heard).toEqual(["ended", "ended", "refused"]);
});
