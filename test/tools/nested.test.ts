import { expect, test } from "vitest";
import { Code } from "#sdk/errors";
import {
  asPlugin,
  echoing,
  lab,
  latch,
  noted,
  pipeline,
  reload,
  request,
  sharedBroker,
} from "../support/lab.js";

const permissions = ["tools.call", "memory.write"];
const OWN_ID = `plugin.tools.expose = async (input, call) => {
  fs.writeFileSync(plugin.inHome("call-id"), call.context.callId);
  return plugin.tools.hold(input, call);
};
plugin.tools.exposed = () => ({ callId: fs.readFileSync(plugin.inHome("call-id"), "utf8") });`;
const typed = (type, more = {}) => ({ input: { properties: { v: { type }, ...more } } });
const moving = (script) => lab("moving", script, { permissions });

const broker = sharedBroker({
  limits: { max_call_depth: 3 },
  files: {
    ...lab("outer", OWN_ID, { permissions }),
    ...lab("inner", "plugin.registration.maxConcurrency = 1;", { permissions }),
    ...lab("single", "plugin.registration.maxConcurrency = 1;", { permissions }),
    ...lab("double", `${OWN_ID} plugin.registration.maxConcurrency = 2;`, { permissions }),
    ...moving(echoing({ stricter: typed("string"), fuller: typed("string"), gone: {} })),
  },
});

const via = (plugin, tool, input = {}) => ({ tool: `${plugin}.relay`, input: { tool, input } });
const NOT_OPEN = { code: Code.FailedPrecondition, reason: "CALL_NOT_OPEN" };

test("a nested call has the plugin's name, and its parent's stack, deadline, mode and trace", async () => {
  const fields = { timeoutMs: 50_000, thinkingMode: "deep", traceparent: "00-trace" };
  const { stackId, caller } = await broker.call("outer.context");
  const nested = await broker.call("outer.relay", { tool: "inner.context" }, fields);
  expect(caller).toBe("operator");
  expect(nested).toMatchObject({
    caller: "plugin:outer",
    stackId,
    thinkingMode: "deep",
    traceparent: "00-trace",
  });
  expect(nested.timeoutMs).toBeLessThanOrEqual(50_000);
});

test("cancelling a call reaches the calls made for it, at every depth", async () => {
  const held = latch(broker);
  const line = pipeline(broker.tools);
  line.send(1, request("outer.relay", { ...via("outer", "inner.hold", held), report: held.key }));
  await held.reached();
  line.stream.write({ cancel: [1] });
  await held.left();
  await noted(broker, `${held.key} CANCELLED`);
});

test("a deadline reaches the calls made for it, as a deadline", async () => {
  const { tools } = await asPlugin(broker, "outer");
  // A slow machine may let the parent expire before the nested call starts, which proves nothing.
  for (let timeoutMs = 250; ; timeoutMs *= 2) {
    const [parent, child] = [latch(broker), latch(broker)];
    const ended = broker.call("outer.expose", parent, { timeoutMs }).catch((error) => error);
    await parent.reached();
    const { callId } = await broker.call("outer.exposed");
    const error = await tools.callTool(request("inner.hold", child), { callId }).catch((error) => error);
    expect(await ended).toMatchObject({ reason: "DEADLINE_EXCEEDED" });
    if (!error.mayHaveRun) continue;
    expect(error).toMatchObject({ code: Code.DeadlineExceeded, reason: "DEADLINE_EXCEEDED" });
    await child.left();
    return;
  }
});

test("a call's id is good only for its own plugin, and only while it is open", async () => {
  const held = latch(broker);
  const open = broker.call("outer.expose", held);
  await held.reached();
  const { callId } = await broker.call("outer.exposed");
  const { tools } = await asPlugin(broker, "outer");
  const [byMetadata, byField] = [pipeline(tools, { callId }), pipeline(tools)];
  const useEverywhere = (id) => {
    byMetadata.send(id, request("inner.echo"));
    byField.send(id, request("inner.echo", {}, { parentCallId: callId }));
    return Promise.all([
      byMetadata.answer(id),
      byField.answer(id),
      broker.call("outer.note", { callId }).then(({ ids, error }) => ids?.length ?? error),
    ]);
  };
  expect(await useEverywhere(1)).toEqual(["{}", "{}", 1]);
  expect(await broker.call("inner.note", { callId })).toMatchObject({ error: NOT_OPEN });
  await expect(broker.call("inner.echo", {}, { parentCallId: callId })).rejects.toMatchObject(NOT_OPEN);
  held.release();
  await open;
  expect(await useEverywhere(2)).toMatchObject([NOT_OPEN, NOT_OPEN, NOT_OPEN]);
});

test("tools call tools max_call_depth deep, and no deeper", async () => {
  const third = via("outer", "outer.echo", { deep: true });
  expect(await broker.call("outer.relay", third)).toEqual({ deep: true });
  expect((await broker.call("outer.relay", { tool: "outer.relay", input: third })).error).toMatchObject({
    code: Code.ResourceExhausted,
    reason: "CALLS_TOO_DEEP",
    message: expect.stringContaining("limits.max_call_depth"),
  });
});

test("a call that would wait for its own ancestor's slot fails at once", async () => {
  for (const input of [{ tool: "inner.echo" }, via("outer", "inner.echo")]) {
    expect(await broker.call("inner.relay", input)).toMatchObject({
      error: { code: Code.ResourceExhausted, reason: "WOULD_DEADLOCK", mayHaveRun: false },
    });
  }
});

test("of two plugins that would wait for each other's only slot, one is refused at once", async () => {
  const latches = [latch(broker), latch(broker)];
  const calls = [
    broker.call("inner.relay", { tool: "single.echo", input: { ok: true }, after: latches[0].key }),
    broker.call("single.relay", { tool: "inner.echo", input: { ok: true }, after: latches[1].key }),
  ];
  for (const held of latches) await held.reached();
  for (const held of latches) held.release();
  const outcomes = (await Promise.all(calls)).map(({ ok, error }) => (ok ? "ok" : error.reason));
  expect(outcomes.sort()).toEqual(["WOULD_DEADLOCK", "ok"]);
});

test("a call that comes back to a full plugin waits for a slot that will become free", async () => {
  const { tools } = await asPlugin(broker, "double");
  const [ancestor, other] = [latch(broker), latch(broker)];
  const open = [broker.call("double.expose", ancestor)];
  await ancestor.reached();
  const { callId } = await broker.call("double.exposed");
  open.push(broker.call("double.hold", other));
  await other.reached();
  const line = pipeline(tools, { callId });
  line.send(1, request("double.echo"));
  await line.sync();
  other.release();
  expect(await line.answer(1)).toBe("{}");
  ancestor.release();
  await Promise.all(open);
});

test("a reload's hold lets a draining call's own calls pass, and checks held ones afresh", async () => {
  const { pid } = await broker.call("moving.info");
  const draining = latch(broker);
  const open = broker.call("moving.relay", { ...via("outer", "moving.info"), after: draining.key });
  await draining.reached();
  broker.write(
    moving(echoing({ stricter: typed("integer"), fuller: typed("string", { w: { default: 2 } }) })),
  );
  const reloaded = reload(broker, "moving");
  const isHeld = () =>
    broker.call("moving.echo", {}, { timeoutMs: 20 }).then(
      () => false,
      ({ mayHaveRun }) => !mayHaveRun,
    );
  await expect.poll(isHeld).toBe(true);

  const line = pipeline(broker.tools);
  line.send(
    1,
    ...["stricter", "fuller", "gone", "info"].map((name) => request(`moving.${name}`, { v: "a" })),
  );
  await line.sync();
  draining.release();
  expect(await open).toMatchObject({ pid });
  await reloaded;
  expect(await line.answer(1)).toMatchObject({ reason: "INVALID_INPUT", mayHaveRun: false });
  expect(await line.answer(2)).toBe('{"v":"a","w":2}');
  expect(await line.answer(3)).toMatchObject({ reason: "TOOL_NOT_FOUND", mayHaveRun: false });
  expect(JSON.parse(await line.answer(4)).pid).not.toBe(pid);
});
