import { renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { ArchiveService } from "#gen/archive";
import { ImportService } from "#gen/import";
import { StackService } from "#gen/stacks";
import { Channel, responses } from "#sdk/wire/channel";
import { TestBroker, writeFiles } from "../../support/broker.js";
import { importer, prose, storedRows } from "./support.js";

const broker = new TestBroker();
beforeAll(() => broker.start());
afterAll(() => broker.close());

let stacks = 0;
async function freshStack() {
  const stackId = `s${stacks++}`;
  await broker.stub(StackService).createStack({ id: stackId });
  const documents = importer(broker, stackId);
  const rpcs = (via = broker) => via.stub(ImportService);
  return {
    stackId,
    documents,
    dir: join(broker.dir, stackId),
    run: (...args) => broker.cli(["import", ...args, "--stack", stackId]),
    names: async () => (await documents.list()).map(({ name }) => name).sort(),
    found: async (query) => (await documents.find(query)).map(({ content }) => content).sort(),
    paths: (root, page = {}) => rpcs().listDocumentPaths({ root, stackId, ...page }),
    unlink: (root, path, documentId, via?) =>
      rpcs(via).deleteDocumentPath({ root, path, documentId, stackId }),
  };
}

const SYNC = { root: "r", replace: true };

test("a sync replaces, renames and removes, and keeps what it cannot read", async () => {
  const { dir, run, names, found, documents } = await freshStack();
  writeFiles(dir, {
    ...{ "ops/run.md": "port 80", "old.md": "moved", "gone.md": "gone", "same.md": "same" },
    ...{ "data.json": '"good"', "shut/a.md": "shut", "x.log": "noise", ".gitignore": "*.log" },
  });
  expect((await run(dir)).stdout).toContain(": 6 imported. Skipped: 1 ignored\n");
  const moved = (await documents.list()).find(({ name }) => name === "old.md");

  writeFiles(dir, { "ops/run.md": "port 81", "data.json": "{" });
  renameSync(join(dir, "old.md"), join(dir, "new.md"));
  rmSync(join(dir, "gone.md"));
  // Unlike a mode, a loop of links makes the folder unreadable for root too.
  symlinkSync(".gitignore", join(dir, "shut/.gitignore"));
  const { code, stdout, stderr } = await run(dir, "--sync");
  expect(stdout).toContain(": 2 imported, 1 unchanged, 2 removed, 2 failed.");
  expect(stderr).toMatch(/Cannot read .*shut\//);
  expect([code, stderr.includes("warning")]).toEqual([1, false]);
  expect(await names()).toEqual(["data.json", "new.md", "ops/run.md", "same.md", "shut/a.md"]);
  expect(await found("port good gone")).toEqual([expect.stringContaining("good"), "port 81"].sort());
  expect(await documents.get(moved.id)).toMatchObject({ name: "new.md" });

  rmSync(dir, { recursive: true });
  expect((await run(dir, "--sync")).code).toBe(1);
  expect(await names()).toHaveLength(5);
});

test("a changed file is added with a warning, and a sync leaves only the version on disk", async () => {
  const { dir, run, found, documents } = await freshStack();
  const file = join(dir, "runbook.md");
  writeFiles(dir, { "runbook.md": "port 80" });
  await run(file);
  const [first] = await documents.list();
  writeFiles(dir, { "runbook.md": "port 81" });
  expect((await run(file)).stderr).toMatch(
    new RegExp(`^warning: runbook.md: .*--sync.* delete ${first.id}`, "m"),
  );
  expect(await found("port")).toEqual(["port 80", "port 81"]);
  expect(await run(file, "--sync")).toMatchObject({
    stdout: expect.stringContaining("unchanged"),
    stderr: "",
  });
  expect(await found("port")).toEqual(["port 81"]);
});

test("the earlier version is found until the new one is ready, and the last upload wins", async () => {
  const { stackId, documents, found } = await freshStack();
  await documents.add("a.txt", "version one", SYNC);
  const { document } = await documents.send("a.txt", `version two\n\n${prose(300)}`, SYNC);
  do {
    const ready = (await documents.list()).filter(({ state }) => state === "ready");
    expect(ready).toHaveLength(1);
  } while ((await documents.get(document.id)).state !== "ready");
  await documents.send("a.txt", `version three\n\n${prose(300)}`, SYNC);
  const last = await documents.add("a.txt", "version four", SYNC);
  expect(await documents.list()).toEqual([last]);
  expect(await found("version")).toEqual(["version four"]);
  await expect.poll(() => storedRows(broker, stackId)).toBe(3);
});

test("a document stays while another path, root, source or import refers to it", async () => {
  const { stackId, documents, names, paths, unlink } = await freshStack();
  const peer = new Channel(broker.address, { as: "peer" });
  onTestFinished(() => peer.close());
  const { id } = await documents.add("a.md", "shared", SYNC);
  await documents.add("b.md", "shared", { root: "other" });
  await importer(peer, stackId).add("peer.md", "shared", SYNC);
  await unlink("r", "a.md", id, peer);
  expect((await paths("r")).paths.map(({ path }) => path)).toEqual(["a.md"]);
  await unlink("r", "a.md", id);
  await unlink("other", "b.md", id);
  expect(await names()).toEqual(["b.md"]);
  await unlink("r", "peer.md", id, peer);
  expect(await storedRows(broker, stackId)).toBe(0);

  const kept = await documents.add("c.md", "kept", SYNC);
  await documents.add("c.md", "kept");
  await unlink("r", "c.md", kept.id);
  expect(await names()).toEqual(["c.md"]);
  await expect(documents.send("d.md", "x", { replace: true })).rejects.toThrow("/replace needs a root");
});

test("paths are listed in pages, and move with an export", async () => {
  const [from, to] = [await freshStack(), await freshStack()];
  for (const name of ["a.md", "b.md", "c.md"]) await from.documents.add(name, "equal", SYNC);
  const archive = broker.stub(ArchiveService);
  const pieces = [];
  for await (const { data } of archive.exportStack({ stackId: from.stackId })) pieces.push(data);
  expect(`${Buffer.concat(pieces)}`).toMatch(/^.*"version":2/);
  for (const _ of ["once", "again"]) {
    const call = archive.importStack();
    call.end({ stackId: to.stackId, data: Buffer.concat(pieces) });
    for await (const _ of responses(call));
  }
  const first = await to.paths("r", { pageSize: 2 });
  const second = await to.paths("r", { pageToken: first.nextPageToken });
  const all = [...first.paths, ...second.paths];
  expect([second.paths.length, all]).toEqual([1, (await from.paths("r")).paths]);
  for (const { path, document } of all) await to.unlink("r", path, document.id);
  expect(await to.names()).toEqual([]);
});
