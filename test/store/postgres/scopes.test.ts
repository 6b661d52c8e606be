import { expect, onTestFinished, test } from "vitest";
import { deferred } from "../../../broker/base/waiting.js";
import { lastSequence, readEvents, recordEvents } from "../../../broker/store/events.js";
import { COMMON, inStack, stackScope } from "../../../broker/store/scopes.js";
import { openTestStore } from "../../support/memory.js";
import { createDatabase } from "../../support/postgres.js";

async function twoBrokers(options = {}) {
  const database = createDatabase();
  return [await openTestStore(database, options), await openTestStore(database, options)];
}

const event = (type: string) => [{ type, origin: { source: "operator" }, stack: null, data: {} }];

/** A write that has recorded an event, and stays open until it is told how to end. */
async function openWrite(store, cost, type = "slow") {
  const [begun, end] = [deferred(), deferred()];
  onTestFinished(() => end.resolve(true));
  const work = async (db) => {
    await recordEvents(db, event(type));
    begun.resolve();
    if (!(await end.promise)) throw new Error("rolled back");
  };
  const ended = store.write(work, cost).catch(() => {});
  await begun.promise;
  return (commits = true) => {
    end.resolve(commits);
    return ended;
  };
}

const waiters = (store) =>
  store.read(async (db) => {
    const here = "database = (select oid from pg_database where datname = current_database())";
    return (await db.raw(`select 1 from pg_locks where not granted and ${here}`)).rowCount;
  });

test("writes to other stacks, and to none, pass an open one on the same broker and on another", async () => {
  const [here, there] = await twoBrokers();
  const end = await openWrite(here, inStack("a"));
  for (const store of [here, there]) {
    for (const cost of [inStack("b"), undefined])
      await store.write((db) => recordEvents(db, event("quick")), cost);
  }
  expect(await there.read((db) => db("events").pluck("type"))).toEqual(Array(4).fill("quick"));
  await end();
});

test("writes that share a scope take turns across brokers", async () => {
  const [here, there] = await twoBrokers();
  const end = await openWrite(here, inStack("a"));
  const seen = there.write((db) => db("events").pluck("type"), { scopes: [COMMON, stackScope("a")] });
  await expect.poll(() => waiters(here)).toBe(1);
  await end();
  expect(await seen).toEqual(["slow"]);
});

test("a broker's wait for its own write is not taken for another process's lock", async () => {
  const [here] = await twoBrokers({ lockWaitMs: 0 });
  const end = await openWrite(here, { scopes: [stackScope("a"), COMMON] });
  const seen = here.write((db) => db("events").pluck("type"), inStack("a"));
  await here.write(async () => {}, inStack("b"));
  expect(await waiters(here)).toBe(0);
  await end();
  expect(await seen).toEqual(["slow"]);
});

test.each([
  ["commits", true, ["slow", "quick"]],
  ["is rolled back", false, ["quick"]],
])("a reader does not pass an event whose write is open, and then %s", async (_, commits, types) => {
  const [here, there] = await twoBrokers();
  const end = await openWrite(here, inStack("a"));
  await there.write((db) => recordEvents(db, event("quick")), inStack("b"));
  const [read, last] = [there.read((db) => readEvents(db, ">", 0)), there.read(lastSequence)];
  await expect.poll(() => waiters(here)).toBe(2);
  await end(commits);
  expect((await read).map(({ type }) => type)).toEqual(types);
  expect(await last).toBe(2);
});

test("a cursor meets every event of many stacks and brokers once", async () => {
  const stores = await twoBrokers();
  const writer = async (n: number) => {
    for (let round = 0; round < 40; round++)
      await stores[n % 2].write((db) => recordEvents(db, event(`${n} ${round}`)), inStack(`s${n}`));
  };
  let isWriting = true;
  const writing = Promise.all([0, 1, 2, 3, 4, 5].map(writer)).finally(() => (isWriting = false));
  const seen = [];
  for (let isLast = false; !isLast; ) {
    isLast = !isWriting;
    seen.push(...(await stores[0].read((db) => readEvents(db, ">", seen.at(-1)?.sequence ?? 0))));
  }
  await writing;
  expect(new Set(seen.map(({ type }) => type)).size).toBe(240);
  expect(seen).toHaveLength(240);
});
