import { copyFileSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { ArchiveService, TrustRaises } from "#gen/archive";
import { MemoryService } from "#gen/memory";
import { Channel } from "#sdk/wire/channel";
import { prepareBroker, ROOT, startBroker, TestBroker } from "../../support/broker.js";
import { ON_POSTGRES } from "../../support/postgres.js";
import {
  END,
  exported,
  fileOf,
  found,
  HEADER,
  imported,
  jsonLines,
  line,
  note,
  noteLine,
} from "./support.js";

const trustLine = (serial, entity, domain, score) =>
  line("principal_trust", serial, { entity, domain, score });

describe("a round trip", () => {
  const awkward = fc.constantFrom("\0", "\n", "\r", "\u2028", "\ufeff", '"', "\\", "?");
  const text = fc.string({
    unit: fc.oneof(fc.string({ unit: "binary", minLength: 1, maxLength: 1 }), awkward),
  });
  const main = text.filter((it) => it.trim() !== "");
  const score = fc.double({ min: 0, max: 1, noNaN: true });
  const entity = fc.oneof(fc.constantFrom("a", "b"), main);
  const kind = (name, required, optional = {}) =>
    fc.record({
      case: fc.constant(name),
      value: fc.record({ ...required, ...optional }, { requiredKeys: Object.keys(required) }),
    });
  const record = fc.record({
    kind: fc.oneof(
      kind("episode", { objective: main }, { outcome: text, lessons: fc.array(text) }),
      kind("belief", { statement: main }, { confidence: score }),
      kind("value", { name: main, statement: main }, { priority: fc.nat(100) }),
      kind("goal", { title: main }, { description: text, status: fc.constantFrom("paused", "completed") }),
      kind("note", { content: main }, { noteType: text }),
      kind("relationship", { otherEntityId: entity }, { notes: text, trustLevel: score }),
      kind("raw", { content: main }),
    ),
    tags: fc.array(text),
    context: fc.option(text, { nil: undefined }),
  });
  const assessment = fc.record({
    entity: fc.oneof(fc.constant("plugin:other"), entity),
    domain: main,
    score,
    evidence: fc.option(text, { nil: undefined }),
  });

  it("into a new home gives an identical export, and a second import adds nothing", async () => {
    const contents = fc.tuple(
      fc.array(record, { minLength: 300, maxLength: 400 }),
      fc.array(assessment, { minLength: 70, maxLength: 90 }),
    );
    const from = await startBroker();
    const channel = new Channel(from.address, { as: "second" });
    const roundTrip = fc.asyncProperty(contents, async ([records, assessments]) => {
      const relationships = records.filter((it) => it.kind.case === "relationship");
      const [to] = await Promise.all([
        startBroker(),
        from.memory.writeMemories({ records: [...records, ...relationships] }),
        channel.stub(MemoryService).writeMemories({ records: relationships }),
        ...assessments.map((it) => from.trust.setTrust(it)),
      ]);
      const file = await exported(from);
      const { added } = await imported(to, file, { trustRaises: TrustRaises.ACCEPT });
      expect(added).toBeGreaterThanOrEqual(records.length + 2 * relationships.length + assessments.length);
      expect(await imported(to, file)).toMatchObject({ added: 0n, skipped: added });
      expect(await exported(to)).toBe(file);
      const all = { pageSize: 1000 };
      expect(await to.memory.getRelationships(all)).toEqual(await from.memory.getRelationships(all));
    });
    await fc.assert(roundTrip, { seed: 7, numRuns: 3, endOnFailure: true }).finally(() => channel.close());
  }, 300_000);

  it("keeps the manual's example as it is, even when saved with a BOM, CRLF and blank lines", async () => {
    const [, example] = /```json\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs/guides/backup.md"), "utf8"));
    const broker = await startBroker();
    const stdin = `\ufeff${example.replaceAll("\n", "\r\n \r\n")}`;
    expect((await broker.cli(["memory", "import", "-"], { stdin })).stdout).toBe(
      "Imported into default: 4 added, 0 there already\nThe trust in plugin:scraper for general went from 0.5 to 0\n",
    );
    expect((await broker.cli(["memory", "export"])).stdout).toBe(example);
  });
});

describe("in one home", () => {
  const broker = new TestBroker();
  beforeAll(() => broker.start());
  afterAll(() => broker.close());

  const good = noteLine(1, "good");
  it.each([
    ["Line 3: it is not JSON", fileOf([good, "{oops"])],
    ["Line 4: it is not a JSON object", fileOf([good, "", "null"])],
    ['Line 3: its "type" must be one of', fileOf([good, { type: "poem" }])],
    ["Line 3: /record/note/content must not be empty", fileOf([good, noteLine(2, " ")])],
    ["Line 3: source: must be", fileOf([good, noteLine(2, "x", { source: "me" })])],
    ["Line 3: createdAt", fileOf([good, noteLine(2, "x", { createdAt: "01/02/2026" })])],
    ["Line 3: a different memory already has the id", fileOf([good, noteLine(1, "other")])],
    [
      "Line 3: only the operator",
      fileOf([good, { ...trustLine(2, "plugin:a", "general", 0), source: "plugin:a" }]),
    ],
    [
      "Line 3: an assessment of plugin:a",
      fileOf([good, { ...trustLine(2, "plugin:a", "general", 1), type: "assessment" }]),
    ],
    ["Line 3: it is over the limit", fileOf([good, "x".repeat(9 * 1024 * 1024)])],
    ["Line 2: it is not UTF-8", Buffer.from(fileOf([noteLine(2, "café")]), "latin1")],
    ["Line 2: the file stops here", jsonLines([HEADER, good])],
    ["Line 3: it follows the end line", jsonLines([HEADER, END, good])],
    ["Line 1: an export begins with", jsonLines([good, END])],
    ["Line 1: the file is empty", ""],
    ["version 3 of the format tenon-memory", jsonLines([{ ...HEADER, version: 3 }, good, END])],
  ])("an import stores nothing and says: %s", async (message, file) => {
    const before = await exported(broker);
    await expect(imported(broker, file)).rejects.toThrow(message);
    expect(await exported(broker)).toBe(before);
  });

  it("a distrusted source stays hidden, and a raise needs the operator's choice", async () => {
    const spam = noteLine(10, "spam", { source: "plugin:bad" });
    await imported(broker, fileOf([trustLine(11, "plugin:bad", "general", 0), spam]));
    expect(await found(broker, "spam")).toEqual([]);

    const raising = fileOf([
      trustLine(12, "plugin:bad", "general", 1),
      trustLine(13, "plugin:bad", "memory", 1),
    ]);
    await expect(imported(broker, raising)).rejects.toThrow(
      "raise the trust in plugin:bad for general from 0 to 1",
    );
    const declined = await imported(broker, raising, { trustRaises: TrustRaises.DECLINE });
    expect(declined).toMatchObject({ added: 2n, trustChanges: [] });
    expect(await found(broker, "spam")).toEqual([]);

    const stdin = fileOf([
      trustLine(14, "plugin:bad", "general", 1),
      trustLine(15, "plugin:bad", "memory", 1),
    ]);
    await broker.cli(["memory", "import", "-", "--trust-raises", "accept"], { stdin });
    expect(await found(broker, "spam")).toEqual([spam.id]);
  });

  it("changes to a known entity join its relationship, once", async () => {
    const value = { otherEntityId: "library", notes: "near" };
    const { ids } = await broker.memory.writeMemories({
      records: [{ kind: { case: "relationship", value } }],
    });
    const change = line("relationship_change", 20, {
      record: { relationship: { otherEntityId: "library" } },
    });
    const file = fileOf(Array(300).fill(change));
    expect((await imported(broker, file)).added).toBe(300n);
    expect((await imported(broker, file)).added).toBe(0n);
    const { relationships } = await broker.memory.getRelationships({ entityId: "library" });
    expect(relationships).toMatchObject([{ id: ids[0], interactionCount: 301 }]);
  });

  it("a goal that is there already keeps its status", async () => {
    const goal = (status) => fileOf([line("memory", 30, { record: { goal: { title: "Ship", status } } })]);
    await imported(broker, goal("completed"));
    expect((await imported(broker, goal("active"))).skipped).toBe(1n);
    expect((await broker.memory.getGoals({ status: "completed" })).goals).toHaveLength(1);
  });

  it("a client is refused", async () => {
    const channel = new Channel(broker.address, { as: "guest" });
    const archive = channel.stub(ArchiveService);
    for (const attempt of [
      () => archive.exportStack({}).next(),
      () => archive.backUpDatabase({}).next(),
      () => imported(channel, fileOf([])),
    ]) {
      await expect(attempt()).rejects.toMatchObject({ code: 7 });
    }
    channel.close();
  });

  it("a failed export leaves the earlier file, and no other", async () => {
    writeFileSync(join(broker.dir, "old.jsonl"), "precious");
    const before = readdirSync(broker.dir);
    expect((await broker.cli(["memory", "export", "old.jsonl"])).stderr).toContain("--force");
    const failed = await broker.cli(["memory", "export", "old.jsonl", "--force", "--stack", "nope"]);
    expect(failed.stderr).toContain('no stack "nope"');
    expect(readFileSync(join(broker.dir, "old.jsonl"), "utf8")).toBe("precious");
    expect(readdirSync(broker.dir)).toEqual(before);
  });

  it("a missing file is named", async () => {
    expect((await broker.cli(["memory", "import", "absent.jsonl"])).stderr).toContain(
      "Cannot read absent.jsonl",
    );
  });

  it("an export leaves out what is written while it runs", async () => {
    await broker.memory.writeMemories({ records: Array(1000).fill(note("-".repeat(8000))) });
    const chunks = [];
    for await (const { data } of broker.stub(ArchiveService).exportStack({})) {
      if (chunks.push(data) === 2) await broker.memory.writeMemories({ records: [note("latecomer")] });
    }
    expect(Buffer.concat(chunks).includes("latecomer")).toBe(false);
    expect((await exported(broker)).includes("latecomer")).toBe(true);
  });

  it.runIf(ON_POSTGRES)("a backup says what to use instead, and leaves no file", async () => {
    const { code, stderr } = await broker.cli(["memory", "backup", "copy.db"]);
    expect([code, stderr]).toEqual([1, expect.stringContaining("pg_dump")]);
    expect(readdirSync(broker.dir).filter((name) => /copy|partial/.test(name))).toEqual([]);
  });

  it.skipIf(ON_POSTGRES)("a private backup opens as another home's database", async () => {
    const { ids } = await broker.memory.writeMemories({ records: [note("keepsake")] });
    expect((await broker.cli(["memory", "backup", "copy.db"])).stdout).toBe("Saved copy.db\n");
    const copy = join(broker.dir, "copy.db");
    expect(statSync(copy).mode & 0o777).toBe(0o600);
    const restored = prepareBroker({ config: {} });
    copyFileSync(copy, restored.home.databaseFile);
    await restored.start();
    expect(await found(restored, "keepsake")).toEqual(ids);
    expect((await exported(restored)) === (await exported(broker))).toBe(true);
  });
});
