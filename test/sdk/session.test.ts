import { describe, expect, test } from "vitest";
import { Code } from "#sdk";
import { execute, launch, pluginSource } from "./stand-in.js";

const start = (keys: string) => launch({ "p.js": pluginSource(keys) });

describe("stopping", () => {
  const SAVES = `
    tools: { wait: tool({ run: (_, { signal }) => sleep(60_000, 0, { signal }).finally(() => mark("unwound")) }) },
    async deactivate() { console.log("saving"); console.error("saving"); await sleep(20); mark("saved"); }`;

  test("when the broker dies, open calls unwind and state is saved, though the pipes are broken", async () => {
    const plugin = await start(SAVES);
    await plugin.activate();
    await plugin.send(execute(2, "wait"));
    await plugin.ask(3, "healthCheck");
    plugin.child.stdout.destroy();
    plugin.child.stderr.destroy();
    plugin.server.forceShutdown();
    await plugin.exited;
    expect(plugin.marks()).toBe("unwound saved");
  });

  test("Deactivate, SIGTERM and the stream's end together deactivate once", async () => {
    const plugin = await start(SAVES);
    await plugin.activate();
    expect(await plugin.ask(2, "deactivate")).toEqual({ case: "resultJson", value: "{}" });
    plugin.child.kill("SIGTERM");
    (await plugin.stream()).end();
    expect([await plugin.exited, plugin.marks()]).toEqual([0, "saved"]);
  });

  test("a plugin that was never activated does not write over the state of one that was", async () => {
    const plugin = await start(SAVES);
    (await plugin.stream()).end();
    expect([await plugin.exited, plugin.marks()]).toEqual([0, ""]);
  });

  test("a failed activation is a Failure, and no deactivation follows", async () => {
    const plugin = await start(`${SAVES}, activate() { throw new Error("no licence"); }`);
    expect(await plugin.activate()).toMatchObject({ case: "failure", value: { message: "no licence" } });
    plugin.child.kill("SIGTERM");
    await plugin.exited;
    expect(plugin.marks()).toBe("");
  });

  test("a deactivate that hangs does not keep the process", async () => {
    const plugin = await start("deactivate: () => sleep(600_000)");
    await plugin.activate();
    plugin.child.kill("SIGTERM");
    expect(await plugin.exited).toBe(1);
    expect(plugin.log()).toContain("deactivate: it took over");
  });
});

test("answers travel in batches, and an unknown request is refused without harm", async () => {
  const plugin = await start("tools: { echo: tool({ run: (input) => input }) }");
  await plugin.activate();
  await plugin.send({ id: 0 }, { id: 2 });
  expect(await plugin.answer(2)).toMatchObject({ case: "failure", value: { code: Code.Unimplemented } });
  const before = plugin.batches.length;
  await plugin.send(...Array.from({ length: 64 }, (_, index) => execute(10 + index, "echo")));
  await plugin.answer(73);
  expect(plugin.batches.slice(before).map((batch) => batch.length)).toEqual([16, 16, 16, 16]);
});

test("a cancelled request is answered only when its handler ends, and a late signal is aborted", async () => {
  const plugin = await start(`tools: {
    slow: tool({ async run(_, context) {
      await new Promise((resolve) => { globalThis.release = resolve; });
      return context.signal.aborted;
    } }),
    release: tool({ run: () => globalThis.release() }) }`);
  await plugin.activate();
  await plugin.send(execute(2, "slow"), { body: { case: "cancel", value: { requestId: 2 } } });
  await plugin.ask(3, "healthCheck");
  expect(plugin.bodies(2)).toEqual([]);
  await plugin.send(execute(4, "release"));
  expect((await plugin.answer(2)).value).toBe('{"result":true}');
});

test("a flood of progress is merged, and the last report comes before the result", async () => {
  const plugin = await start(
    "tools: { count: tool({ run(_, { progress }) { for (let n = 1; n <= 1e5; n++) progress(n, 1e5); } }) }",
  );
  await plugin.activate();
  await plugin.send(execute(2, "count"));
  await plugin.answer(2);
  expect(plugin.bodies(2).map((body) => body.value.done ?? body.case)).toEqual([1, 1e5, "resultJson"]);
});

test("a command's output is chunked, and waits for a slow reader", async () => {
  const plugin = await start(`commands: { dump: { async run(_, { stdout }) {
    const ticker = setInterval(() => mark("waiting"), 20);
    for (let n = 0; n < 40; n++) await stdout.write(Buffer.alloc(1 << 20, n));
    clearInterval(ticker);
    mark("done");
    return 3;
  } } }`);
  await plugin.activate();
  const stream = (await plugin.stream()).pause();
  await plugin.send({ id: 2, body: { case: "runCommand", value: { name: "dump" } } });
  await expect.poll(plugin.marks).toContain("waiting ".repeat(10));
  expect(plugin.marks()).not.toContain("done");
  stream.resume();
  expect(await plugin.answer(2)).toEqual({ case: "exitCode", value: 3 });
  const chunks = plugin
    .bodies(2)
    .flatMap((body) => (body.case === "commandOutput" ? [body.value.stdout] : []));
  expect(Math.max(...chunks.map((chunk) => chunk.length))).toBeLessThanOrEqual(64 * 1024);
  const expected = Buffer.concat(Array.from({ length: 40 }, (_, n) => Buffer.alloc(1 << 20, n)));
  expect(Buffer.concat(chunks).equals(expected)).toBe(true);
});

test("onLoad sees the broker's working memory, and a health check that throws is unhealthy", async () => {
  const plugin = await start(`onLoad: (context, load) => ({ ...load, caller: context.caller }),
    health() { throw new Error("disk full"); }`);
  await plugin.activate();
  const load = await plugin.ask(2, "onLoad", { loadJson: '{"goals":1}', context: { caller: "operator" } });
  expect(load.value).toBe('{"goals":1,"caller":"operator"}');
  expect((await plugin.ask(3, "healthCheck")).value).toMatchObject({ healthy: false, message: "disk full" });
});
