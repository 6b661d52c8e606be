import { timestampFromMs, timestampMs } from "@bufbuild/protobuf/wkt";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { CallLogService } from "#gen/calls";
import { CallCounts, TOTALS_TABLE } from "../../broker/store/call-totals.js";
import { addCallTotals } from "../../broker/store/migrations/021-call-totals.js";
import { insertRows } from "../../broker/store/rows.js";
import { openStore, type Store } from "../../broker/store/store.js";
import { Block, TABLE } from "../../broker/tools/history/blocks.js";
import { trimHistory } from "../../broker/tools/history/retention.js";
import { TestBroker } from "../support/broker.js";
import { failureOf } from "../support/failure.js";
import { lab } from "../support/lab.js";

const MINUTE_MS = 60_000;
/** The start of a minute, a day ago. */
const START_MS = (Math.floor(Date.now() / MINUTE_MS) - 1440) * MINUTE_MS;
const at = (minutes: number) => timestampFromMs(START_MS + minutes * MINUTE_MS);

const broker = new TestBroker({ files: lab("lab"), config: { history: { payloads: "lab.echo" } } });
const log = () => broker.stub(CallLogService);
let store: Store;
let lastNumber = 1e9;

/** A row of the history, whose calls end at these microseconds after the start. */
function row(tool: string, outcome: string, endsUs: number[], durationUs = 1000) {
  const likeness = { caller: "client:old", tool, outcome, chain: [], reason: "" };
  const block = new Block(likeness, lastNumber + 1, START_MS * 1000 + endsUs[0]);
  for (const us of endsUs) block.add(++lastNumber, START_MS * 1000 + us, durationUs, undefined);
  return block.toRow(false);
}

async function page(request: object) {
  const messages = [];
  for await (const message of log().readCallLog(request)) messages.push(message);
  return { ids: messages.flatMap(({ calls }) => calls.map(({ id }) => id)), next: messages[0].nextPageToken };
}

beforeAll(async () => {
  await broker.start();
  store = await openStore(broker.database);
  // Blocks overlap, and many calls end in the same microsecond.
  const tied = Array.from({ length: 40 }, (_, n) => row(`old.t${n % 2}`, "ok", [n % 3, 5, 5, 5 + (n % 7)]));
  const rows = [
    ...tied,
    row("slow.a", "failed", [59_999_999, 60_000_000], 2_000_000),
    row("slow.a", "refused", [181e6], 0),
    row("slow.a", "unfinished", [182e6], 0),
    ...Array.from({ length: 600 }, (_, n) => row("rare.a", "ok", [(10 + n) * 60e6])),
  ];
  await store.write(async (db) => {
    await insertRows(db, TABLE, rows);
    // As for a database from before there were totals.
    await db.schema.dropTable(TOTALS_TABLE);
    await addCallTotals(db);
  });
});
afterAll(async () => {
  await store.close();
  await broker.close();
});

test("an upgraded history is counted in its buckets", async () => {
  const { buckets, total } = await log().getCallStats({ since: at(0.5), until: at(3.5) });
  expect(buckets.map(({ outcomes }) => outcomes)).toEqual([
    { ok: 160n, failed: 1n },
    { failed: 1n },
    {},
    { refused: 1n },
  ]);
  expect(buckets.slice(2).map(({ p50Ms }) => p50Ms)).toEqual([undefined, undefined]);
  expect(total).toMatchObject({ since: at(0), until: at(4), calls: 163n });
  expect(total.p95Ms).toBeCloseTo(1, 1);
  expect(Math.abs(total.p99Ms - 2000)).toBeLessThan(100);
  const long = await log().getCallStats({ since: at(10), until: at(600), bucketMinutes: 250 });
  expect(long.buckets.map(({ calls }) => calls)).toEqual([250n, 250n, 90n]);
});

test("a percentile is within 5% of the exact one", () => {
  const durations = fc.array(fc.integer({ min: 1, max: 2 ** 31 - 1 }), { minLength: 1, maxLength: 200 });
  const property = fc.property(durations, fc.constantFrom(0.5, 0.95, 0.99), (all, share) => {
    const counts = new CallCounts();
    for (const us of all) counts.add("ok", us);
    const exact = all.toSorted((a, b) => a - b)[Math.ceil(share * all.length) - 1] / 1000;
    expect(Math.abs(counts.percentileMs(share) / exact - 1)).toBeLessThan(0.05);
  });
  fc.assert(property, { seed: 20 });
});

test("calls are counted once, however often their minute is written", async () => {
  await broker.call("lab.echo");
  await log().getCallStats({});
  await failureOf(broker.call("lab.fail", { code: 9 }));
  await failureOf(broker.call("no.such"));
  const { buckets, total } = await log().getCallStats({});
  expect(buckets).toHaveLength(60);
  expect(total.outcomes).toEqual({ ok: 1n, failed: 1n, refused: 1n });
  const [table, filtered] = await Promise.all([
    broker.cli(["calls", "stats", "--since", "2h", "--bucket", "1d"]),
    broker.cli(["calls", "--tool", "lab.*", "stats"]),
  ]);
  expect(table.stdout).toMatch(/^FROM +CALLS +FAILED .*P99\n\S+ +3 +1 +0 +0 +1 +[\d.]+ m?s/);
  expect(filtered.code).toBe(2);
});

test.for([
  [{ since: at(5), until: at(1) }, "/since"],
  [{ since: at(0), until: at(1501), bucketMinutes: 1 }, "/bucket_minutes"],
  [{ until: { seconds: 2n ** 60n } }, "/until"],
])("a bad span is refused (%#)", async ([request, path]) => {
  const { violations } = await failureOf(log().getCallStats(request));
  expect(violations.map((violation) => violation.path)).toContain(path);
});

test.for([
  ["old.*", 7, 160],
  ["old.t1", 40, 80],
  ["rare.a", 300, 600],
])("pages of %s meet with no gap or repeat", async ([tool, last, count]) => {
  const ids = [];
  let pageToken = "";
  do {
    const earlier = await page({ tool, last, pageToken });
    expect(earlier.ids).not.toEqual([]);
    ids.unshift(...earlier.ids);
    pageToken = earlier.next;
  } while (pageToken);
  expect(new Set(ids).size).toBe(count);
  expect(ids).toEqual((await page({ tool, last: 1000 })).ids);
});

test("a call that is written late goes to the follower, and to no page", async () => {
  const tail = log().readCallLog({ tool: "old.*", last: 10, follow: true })[Symbol.asyncIterator]();
  const { nextPageToken: pageToken } = (await tail.next()).value;
  await store.write((db) => db(TABLE).insert(row("old.late", "ok", [0])));
  await broker.call("lab.echo");
  expect((await page({ tool: "old.*", last: 1000, pageToken })).ids).toHaveLength(150);
  expect((await tail.next()).value.calls).toMatchObject([{ tool: "old.late" }]);
  await tail.return();
  for (const bad of [{ pageToken, follow: true }, { pageToken: "1" }])
    expect((await failureOf(log().readCallLog(bad))).reason).toBe("INVALID_FIELD");
});

test("a call has its start for a timeline, and with its input the stack to run it on again", async () => {
  await broker.call("lab.echo", { n: 1 });
  const [id] = (await page({ last: 1 })).ids;
  const [call] = (await log().getCall({ id })).calls;
  expect(call).toMatchObject({ input: '{"n":1}', stackId: "default" });
  expect(Math.abs(timestampMs(call.startedAt) + call.durationMs - timestampMs(call.endedAt))).toBeLessThan(2);
});

test("totals outlast the history's size, but not its age", async () => {
  const counted = async () => (await log().getCallStats({ since: at(0), until: at(4) })).total.calls;
  await trimHistory(store, { maxAgeMs: 2880 * MINUTE_MS, maxBytes: 1 });
  expect(await counted()).toBe(163n);
  await trimHistory(store, { maxAgeMs: 60 * MINUTE_MS, maxBytes: 1 });
  expect(await counted()).toBe(0n);
});
