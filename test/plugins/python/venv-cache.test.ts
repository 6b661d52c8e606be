import { mkdirSync, mkdtempSync, readdirSync, rmSync, utimesSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { VenvCache } from "../../../broker/plugins/python/venv-cache.js";

function scratch() {
  const dir = mkdtempSync(join(tmpdir(), "tenon-cache-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  return dir;
}

test("two daemons that make the same thing at once end up with one", async () => {
  const dir = scratch();
  let first = "";
  const second = await new VenvCache(dir).make("key", async () => {
    expect(new VenvCache(dir).find("key")).toBeUndefined();
    first = await new VenvCache(dir).make("key", async () => {});
  });
  expect([second, readdirSync(dir)]).toEqual([first, ["key", basename(first)]]);
});

test("what was deleted by hand is made again, and what was left unfinished long ago is dropped", async () => {
  const dir = scratch();
  const cache = new VenvCache(dir);
  rmSync(await cache.make("key", async () => {}), { recursive: true });
  const made = await cache.make("key", async () => {});
  for (const name of ["old-1", "young-1"]) mkdirSync(join(dir, name));
  for (const path of [made, join(dir, "old-1")]) utimesSync(path, 0, 0);
  await cache.dropUnfinished(60_000);
  expect(readdirSync(dir)).toEqual(["key", basename(made), "young-1"]);
});
