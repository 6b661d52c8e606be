/** @module-tag endurance */
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { openStore } from "../../../broker/store/store.js";
import { prepareBroker, startBroker } from "../../support/broker.js";
import { needs } from "../../support/toolchains.js";
import { exported, fileOf, found, imported, note, noteLine } from "./support.js";

let written = 0;
/** A search shows identical memories once, so each gets a context of its own. */
const distinct = (records) => records.map((record) => ({ ...record, context: `${written++}` }));

/** Writes until a write fails, noting the ids that were acknowledged. Gives the failure. */
async function writeUntilFailure(broker, records, ids) {
  try {
    for (;;) ids.push(...(await broker.memory.writeMemories({ records: distinct(records) })).ids);
  } catch (error) {
    return error;
  }
}

it("keeps every acknowledged write through 20 SIGKILLs", async () => {
  const broker = await startBroker({ ownProcess: true });
  const acknowledged = new Map();
  for (const [round, delayMs] of fc.sample(fc.noBias(fc.nat(150)), { seed: 3, numRuns: 20 }).entries()) {
    const words = Array.from({ length: 8 }, (_, writer) => `round${round}writer${writer}x`);
    for (const word of words) acknowledged.set(word, []);
    const writers = words.map((word) =>
      writeUntilFailure(broker, [note(word), note(word)], acknowledged.get(word)),
    );
    // However slow the machine, each writer has something to lose.
    await expect.poll(() => words.every((word) => acknowledged.get(word).length > 0)).toBe(true);
    await setTimeout(delayMs);
    await broker.stop("SIGKILL");
    await Promise.all(writers);
    await broker.start();
  }
  const file = await exported(broker);
  for (const [word, ids] of acknowledged) {
    const matches = await found(broker, word);
    expect(matches).toEqual(expect.arrayContaining(ids));
    // A request that got no answer is there in full, and in the index, or not at all.
    expect([0, 2]).toContain(matches.length - ids.length);
    expect(file.split(word).length - 1).toBe(matches.length);
  }
}, 400_000);

it("imports nothing when killed part of the way through", async () => {
  const broker = await startBroker({ ownProcess: true });
  const file = fileOf(Array.from({ length: 10_000 }, (_, serial) => noteLine(serial, "halfway")));
  const onProgress = ({ message }) => message === "lines stored" && broker.daemon.kill("SIGKILL");
  await expect(imported(broker, file, { onProgress })).rejects.toMatchObject({ code: 14 });
  await broker.stop("SIGKILL");
  await broker.start();
  expect(await exported(broker)).toBe(fileOf([]));
  expect(await found(broker, "halfway")).toEqual([]);
  expect(existsSync(join(broker.home.root, "archive-scratch"))).toBe(false);
});

/** Runs a command with a small disk at `dir`, which it alone sees. */
const withSmallDisk = (dir) => [
  "unshare",
  "-Urm",
  "sh",
  "-c",
  'mount -t tmpfs -o size=4m tenon "$0" && exec "$@"',
  dir,
];

async function survivesLackOfRoom(broker, failure, makeRoom) {
  const records = [note(`ballast ${"-".repeat(50_000)}`)];
  const ids = [];
  expect(await writeUntilFailure(broker, records, ids)).toMatchObject(failure);
  expect(ids.length).toBeGreaterThan(0);
  expect((await found(broker, "ballast")).sort()).toEqual(ids);
  makeRoom();
  ids.push(...(await broker.memory.writeMemories({ records })).ids);
  expect((await found(broker, "ballast")).sort()).toEqual(ids);
}

it("fails a write on a full disk, and recovers", needs("unshare"), async () => {
  const broker = prepareBroker({ config: {} });
  const disk = join(broker.dir, "disk");
  mkdirSync(disk);
  symlinkSync(join(disk, "tenon.db"), broker.home.databaseFile);
  await broker.start({ launcher: withSmallDisk(disk) });
  const filler = `/proc/${broker.daemon.pid}/root${disk}/filler`;
  writeFileSync(filler, Buffer.alloc(2 * 1024 * 1024));
  const failure = { reason: "DISK_FULL", message: expect.stringContaining("is full") };
  await survivesLackOfRoom(broker, failure, () => rmSync(filler));
});

it("fails a write past a limit on file size, and recovers", needs("prlimit"), async () => {
  const broker = await startBroker({ ownProcess: true });
  const limit = (bytes) => execFileSync("prlimit", [`--pid=${broker.daemon.pid}`, `--fsize=${bytes}:`]);
  limit(2 * 1024 * 1024);
  const failure = { reason: "DATABASE_UNAVAILABLE", message: expect.stringContaining("free space") };
  await survivesLackOfRoom(broker, failure, () => limit("unlimited"));
});

it("refuses to start on a newer database, and leaves every byte of it", async () => {
  const broker = prepareBroker({ config: {} });
  onTestFinished(() => broker.cli(["stop"]));
  const store = await openStore(broker.home.databaseFile);
  await store.write(async (db) => db("migrations").insert({ name: "999-future", batch: 2 }));
  await store.close();
  const before = readFileSync(broker.home.databaseFile);
  const { code, stderr } = await broker.cli(["start"]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/tenon\.db was written by a newer version of Tenon.*999-future/);
  expect(readFileSync(broker.home.databaseFile).equals(before)).toBe(true);
});
