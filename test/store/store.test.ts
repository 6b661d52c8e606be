import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Code } from "#sdk/errors";
import { tryLock } from "../../broker/store/lock.js";
import { openStore } from "../../broker/store/store.js";
import { openTestStore, scratchDatabase, scratchFile } from "../support/memory.js";
import { holdWriteLock, otherProcess } from "../support/other-process.js";
import { ON_POSTGRES } from "../support/postgres.js";

const put = (store, name, value = "") => store.write((db) => db("settings").insert({ name, value }));
const names = (store) =>
  store.read((db) => db("settings").whereLike("name", "t-%").orderBy("name").pluck("name"));

describe("opening", () => {
  test("each database keeps its own core id", async () => {
    const file = scratchDatabase();
    const first = await openStore(file);
    await first.close();
    expect((await openTestStore(file)).coreId).toBe(first.coreId);
    expect((await openTestStore()).coreId).not.toBe(first.coreId);
  });

  test.skipIf(ON_POSTGRES)(
    "in SQLite, commits are logged ahead and synced, and readers cannot write",
    async () => {
      const store = await openTestStore();
      expect(await store.write((db) => db.raw("pragma journal_mode"))).toEqual([{ journal_mode: "wal" }]);
      expect(await store.write((db) => db.raw("pragma synchronous"))).toEqual([{ synchronous: 2 }]);
      await expect(store.read((db) => db("settings").delete())).rejects.toThrow("readonly");
    },
  );

  test("a newer version's database is refused untouched", async () => {
    const file = scratchDatabase();
    const store = await openStore(file);
    await store.write((db) => db("migrations").insert({ name: "999-future", batch: 2 }));
    await store.close();
    const contents = () => (ON_POSTGRES ? Buffer.of() : readFileSync(file));
    const before = contents();
    await expect(openStore(file)).rejects.toThrow(/\S was written by a newer version.*999-future/);
    expect(contents().equals(before)).toBe(true);
  });

  test.skipIf(ON_POSTGRES)("in SQLite, a damaged or unreachable file is named", async () => {
    const file = scratchFile();
    writeFileSync(file, "not a database ".repeat(100));
    await expect(openStore(file)).rejects.toThrow(`${file} is damaged`);
    await expect(openStore(`${file}/below`)).rejects.toThrow(`Cannot use ${file}/below`);
  });

  test("another process's write lock does not keep a current database from opening", async () => {
    const file = scratchDatabase();
    const { coreId } = await openTestStore(file);
    await holdWriteLock(file);
    expect((await openTestStore(file)).coreId).toBe(coreId);
  });
});

describe("writing", () => {
  test("items that wait together are written together, each with its own result", async () => {
    const store = await openTestStore();
    const batches = [];
    const double = async (_db, items) => {
      batches.push(items);
      return items.map((item) => item * 2);
    };
    expect(await Promise.all([1, 2, 3].map((item) => store.writeBatched(double, item)))).toEqual([2, 4, 6]);
    expect(batches).toEqual([[1, 2, 3]]);
  });

  test("a failed write leaves nothing, and spares its neighbours", async () => {
    const store = await openTestStore();
    const failing = (db) =>
      db("settings")
        .insert({ name: "t-half", value: "" })
        .then(() => db("missing"));
    const writes = [
      put(store, "t-a"),
      store.write(failing),
      put(store, "t-b"),
      put(store, "t-a"),
      put(store, "t-c"),
    ];
    const outcomes = (await Promise.allSettled(writes)).map(({ status }) => status === "fulfilled");
    expect(outcomes).toEqual([true, false, true, false, true]);
    expect(await names(store)).toEqual(["t-a", "t-b", "t-c"]);
  });

  test.skipIf(ON_POSTGRES)(
    "in SQLite, a full database fails the write clearly, and works again with room",
    async () => {
      const store = await openTestStore();
      await put(store, "t-kept");
      await store.write((db) => db.raw("pragma max_page_count = 1"));
      const large = "x".repeat(100_000);
      await expect(put(store, "t-lost", large)).rejects.toMatchObject({
        code: Code.ResourceExhausted,
        reason: "DISK_FULL",
      });
      await store.write((db) => db.raw("pragma max_page_count = 100000"));
      await put(store, "t-later", large);
      expect(await names(store)).toEqual(["t-kept", "t-later"]);
    },
  );

  test("a lock that is never released fails writes in the end, and reads go on", async () => {
    const file = scratchDatabase();
    const store = await openTestStore(file, { lockWaitMs: 100 });
    const other = await holdWriteLock(file);
    await expect(put(store, "t-a")).rejects.toMatchObject({
      code: Code.Unavailable,
      reason: "DATABASE_BUSY",
    });
    expect(await names(store)).toEqual([]);
    await other.kill();
    await put(store, "t-b");
    expect(await names(store)).toEqual(["t-b"]);
  });

  test("closing finishes the writes that wait, and refuses what comes later", async () => {
    const file = scratchDatabase();
    const store = await openStore(file);
    await Promise.all([put(store, "t-a"), store.close()]);
    await expect(put(store, "t-b")).rejects.toMatchObject({ reason: "DATABASE_CLOSED" });
    await expect(names(store)).rejects.toMatchObject({ reason: "DATABASE_CLOSED" });
    expect(await names(await openTestStore(file))).toEqual(["t-a"]);
  });
});

describe.skipIf(ON_POSTGRES)("tryLock", () => {
  test("is refused while another process has it, and free once that one is killed", async () => {
    const file = scratchFile("daemon.lock");
    const other = await otherProcess(`
      import { tryLock } from "./dist/broker/store/lock.js";
      globalThis.lock = await tryLock(${JSON.stringify(file)});
    `);
    expect(await tryLock(file)).toBeUndefined();
    await other.kill();
    const lock = await tryLock(file);
    expect(lock).toBeDefined();
    await lock.release();
  });

  test("has exactly one winner in a race, round after round", async () => {
    const file = scratchFile("daemon.lock");
    for (let round = 0; round < 20; round++) {
      const winners = (await Promise.all([1, 2, 3, 4].map(() => tryLock(file)))).filter(Boolean);
      expect(winners).toHaveLength(1);
      await winners[0].release();
    }
  });
});
