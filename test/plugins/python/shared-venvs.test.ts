import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { deferred } from "../../../broker/base/waiting.js";
import { requirementsOf, sharedInputs } from "../../../broker/plugins/python/requirements.js";
import { SharedVenvs } from "../../../broker/plugins/python/shared-venvs.js";
import { writeFiles } from "../../support/broker.js";

const task = { signal: new AbortController().signal, progress: () => {} };
const succeed = async () => {};

function scratch() {
  const dir = mkdtempSync(join(tmpdir(), "tenon-shared-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  return dir;
}

test.each([
  ["a==1\nb", "b # why\r\n\r\na==1", true],
  ["a==1", "a==2", false],
  ["-r pins/all.txt", "-r pins/all.txt", true],
  ["-r own.txt", "-r own.txt", false],
  ["-f https://example.org/wheels\na", "-f https://example.org/wheels\na", true],
  ["-f wheels\na", "-f wheels\na", false],
  ["vendor/a", "vendor/a", false],
  ["-e .", "-e .", false],
  ["a @ file:vendor", "a @ file:vendor", false],
])("%j and %j in two folders ask for the same: %s", async (first, second, isSame) => {
  const inputsOf = async (text, own) => {
    const dir = scratch();
    writeFiles(dir, { "requirements.txt": text, "pins/all.txt": "a==1", "own.txt": own });
    const entry = { kind: "python", target: join(dir, "a_plugin.py"), libraries: "requirements" };
    return JSON.stringify(sharedInputs(await requirementsOf(entry, dir), dir));
  };
  expect((await inputsOf(first, "a")) === (await inputsOf(second, "b"))).toBe(isSame);
});

test("an install under way is left alone, and when it fails the plugin that waited makes its own", async () => {
  const shared = new SharedVenvs(scratch());
  const [begun, ended] = [deferred(), deferred()];
  const failing = shared.hold("one", "key", task, async (dir) => {
    begun.resolve(dir);
    await ended.promise;
    throw new Error("no such library");
  });
  const waiting = shared.hold("two", "key", task, succeed);
  const unfinished = await begun.promise;
  await shared.dropUnheld();
  expect(existsSync(unfinished)).toBe(true);
  ended.resolve();
  await expect(failing).rejects.toThrow("no such library");
  expect([existsSync(await waiting), existsSync(unfinished)]).toEqual([true, false]);
});

test("a later daemon keeps what is held, drops what is not, and makes again what was deleted", async () => {
  const dir = scratch();
  const first = await new SharedVenvs(dir).hold("one", "key", task, succeed);
  mkdirSync(join(dir, ".shared/unfinished-1"));
  const shared = new SharedVenvs(dir);
  await shared.dropUnheld();
  expect([existsSync(first), readdirSync(join(dir, ".shared")).length]).toEqual([true, 2]);

  for (const deleted of ["one", ".shared"]) {
    const before = await shared.hold("one", "key", task, succeed);
    rmSync(join(dir, deleted), { recursive: true });
    const after = await shared.hold("one", "key", task, succeed);
    expect([existsSync(before), existsSync(after), existsSync(join(dir, "one/key"))]).toEqual([
      false,
      true,
      true,
    ]);
  }
});
