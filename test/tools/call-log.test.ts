import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { CallLogService } from "#gen/calls";
import { prepareBroker, startBroker, TENON } from "../support/broker.js";
import { channel, failureOf, lab, latch, pipeline, request, sharedBroker } from "../support/lab.js";

const broker = sharedBroker({ files: lab("lab") });

async function lastCalls(last: number, from = broker) {
  const calls = [];
  for await (const batch of from.stub(CallLogService).readCallLog({ last })) calls.push(...batch.calls);
  return calls;
}

test("each kind of end is logged once, with no payload", async () => {
  const traceId = "ab".repeat(16);
  await broker.call("lab.echo", { text: "private" }, { traceparent: `00-${traceId}-${"cd".repeat(8)}-01` });
  await failureOf(broker.call("lab.fail", { code: 9, message: "the cause" }));
  await failureOf(broker.call("lab.hold", latch(broker), { timeoutMs: 50 }));
  const [held, line] = [latch(broker), pipeline(broker.tools)];
  line.send(1, request("lab.hold", held));
  await held.reached();
  line.stream.write({ cancel: [1] });
  await line.answer(1);
  await failureOf(broker.call("x".repeat(5000)));
  const calls = await lastCalls(50);
  expect(calls).toMatchObject([
    { caller: "operator", tool: "lab.echo", outcome: "ok", reason: "", traceId },
    { tool: "lab.fail", outcome: "failed", reason: "TOOL_FAILED", error: "the cause", traceId: "" },
    { outcome: "timeout", reason: "DEADLINE_EXCEEDED" },
    { outcome: "cancelled" },
    { tool: "x".repeat(200), outcome: "refused", reason: "TOOL_NOT_FOUND", durationMs: 0 },
  ]);
  expect(calls[2].durationMs).toBeGreaterThan(25);
  expect(Math.abs(Number(calls[4].endedAt.seconds) - Date.now() / 1000)).toBeLessThan(60);
  expect(JSON.stringify(calls.flatMap(Object.values).map(String))).not.toContain("private");
});

test("tenon calls prints a table with no control characters, or JSON", async () => {
  await failureOf(broker.call("evil\u001b[2J.tool"));
  const [table, json] = await Promise.all([
    broker.cli(["calls"]),
    broker.cli(["calls", "-n", "1", "--json"]),
  ]);
  expect(table.stdout).toMatch(
    /^ENDED +CALLER +TOOL +TIME +OUTCOME +ID\n.* operator +lab\.echo +[\d.]+ m?s +ok +\S+\n/,
  );
  expect(table.stdout + json.stdout).not.toContain("\u001b");
  expect(JSON.parse(json.stdout)).toMatchObject([{ tool: "evil\u001b[2J.tool", outcome: "refused" }]);
});

test("tenon calls -f goes on printing", async () => {
  const child = spawn(process.execPath, [TENON, "calls", "-f", "-n", "1", "--json"], { env: broker.env });
  onTestFinished(() => void child.kill());
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  await lines.next();
  await broker.call("lab.context");
  expect(JSON.parse((await lines.next()).value)).toMatchObject({ tool: "lab.context", outcome: "ok" });
});

test("a follower that does not read holds up no call, and misses none", async () => {
  const TOTAL = 20_000;
  // It has no tools, since finding the nearest to each of these long ids would take seconds.
  const own = await startBroker();
  const follower = channel(own.address).stub(CallLogService).readCallLog({ last: 0, follow: true });
  const batches = follower[Symbol.asyncIterator]();
  expect((await batches.next()).value.calls).toEqual([]);
  const line = pipeline(own.tools);
  line.send(1, ...Array.from({ length: TOTAL }, () => request("x".repeat(200))), request("the.last"));
  await line.answer(TOTAL + 1);
  let [heard, missed] = [0, 0];
  while (heard + missed <= TOTAL) {
    const { value } = await batches.next();
    heard += value.calls.length;
    missed += value.missed;
  }
  expect([heard, missed]).toEqual([TOTAL + 1, 0]);
  const kept = await lastCalls(1_000_000, own);
  expect(kept).toHaveLength(TOTAL + 1);
  expect(kept.at(-1).tool).toBe("the.last");
});

test("until they are configured, the libraries for metrics, traces and PostgreSQL are not loaded", async () => {
  const own = prepareBroker({
    files: {
      "loaded.cjs": `process.on("exit", () =>
        require("node:fs").writeFileSync(__dirname + "/loaded", Object.keys(require.cache).join("\\n")));`,
    },
  });
  own.env.NODE_OPTIONS = `--require ${join(own.home.root, "loaded.cjs")}`;
  await own.start();
  await failureOf(own.call("no.such"));
  const loaded = () => readFileSync(join(own.home.root, "loaded"), "utf8");
  const optional = /prom-client|opentelemetry|node_modules\/(pg|graphile-worker)\//;
  await own.cli(["doctor"]);
  expect(loaded()).toContain("commander");
  expect(loaded()).not.toMatch(optional);
  await own.stop();
  expect(loaded()).toContain("pino");
  expect(loaded()).not.toMatch(optional);
});
