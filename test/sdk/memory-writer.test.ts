import { fromBinary } from "@bufbuild/protobuf";
import { afterAll, beforeAll, expect, test } from "vitest";
import { WriteMemoriesRequestSchema } from "#gen/memory";
import { Code } from "#sdk/errors";
import { MemoryWriter } from "#sdk/services/memory-writer";
import { TestBroker } from "../support/broker.js";
import { note, record } from "../support/memory.js";

const broker = new TestBroker();
beforeAll(() => broker.start());
afterAll(() => broker.close());

const ACTIVE = { callId: "", stackId: undefined };

/** A writer to the real daemon, and the number of records in each request that it sent. */
function watchedWriter(warn?) {
  const sizes = [];
  const writeMemories = (request, options) => {
    sizes.push(
      (Buffer.isBuffer(request) ? fromBinary(WriteMemoriesRequestSchema, request) : request).records.length,
    );
    return broker.memory.writeMemories(request, options);
  };
  return { sizes, writer: new MemoryWriter({ writeMemories }, warn) };
}

const find = async (query) => (await broker.memory.searchMemories({ query })).results.map((it) => it.memory);

test("writes made together share a request, and each gets its own id and keeps its tags", async () => {
  const { writer, sizes } = watchedWriter();
  const tags = [];
  const written = ["heron", "egret"].map((bird) => {
    tags[0] = `${bird}-tag`;
    return writer.write(note(bird, { tags }), ACTIVE);
  });
  const [heron, egret] = await Promise.all(written);
  expect(sizes).toEqual([2]);
  expect(await find("heron")).toMatchObject([{ id: heron, record: { tags: ["heron-tag"] } }]);
  expect(await find("egret")).toMatchObject([{ id: egret }]);
});

test("a bad record fails only its own write, and the others are stored once", async () => {
  const { writer } = watchedWriter();
  const unencodable = record("value", { name: "a", statement: "b", priority: -1 });
  const records = [
    note("otter pup"),
    note(" "),
    unencodable,
    note("otter holt"),
    note("x".repeat(2 ** 20 + 1)),
  ];
  const outcomes = await Promise.allSettled(records.map((it) => writer.write(it, ACTIVE)));
  expect(outcomes).toMatchObject([
    { status: "fulfilled" },
    { reason: { violations: [{ path: "/records/0/note/content" }] } },
    { status: "rejected" },
    { status: "fulfilled" },
    { reason: { code: Code.ResourceExhausted } },
  ]);
  expect((await broker.memory.searchMemories({ query: "otter" })).results).toMatchObject([
    { count: 1 },
    { count: 1 },
  ]);
});

test("writes for another call or stack go in another request", async () => {
  const { writer, sizes } = watchedWriter();
  const targets = [ACTIVE, ACTIVE, { callId: "ended" }, ACTIVE, { callId: "", stackId: "missing" }];
  const outcomes = await Promise.allSettled(targets.map((target) => writer.write(note("vole"), target)));
  expect(sizes).toEqual([2, 1, 1, 1]);
  expect(outcomes.at(-1)).toMatchObject({ reason: { reason: "STACK_NOT_FOUND" } });
});

test("a write that listens for warnings goes alone, and hears only its own", async () => {
  const [shared, own] = [[], []];
  const { writer, sizes } = watchedWriter((warning) => shared.push(warning));
  await Promise.all([
    writer.write(note("stoat", { derivedFrom: ["lost-first"] }), ACTIVE),
    writer.write(note("weasel"), ACTIVE),
    writer.write(note("mink", { derivedFrom: ["lost-second"] }), ACTIVE, (warning) => own.push(warning)),
  ]);
  expect(sizes).toEqual([2, 1]);
  expect(shared).toEqual([expect.stringContaining("lost-first")]);
  expect(own).toEqual([expect.stringContaining("lost-second")]);
});

test("more writes than a request takes are split", async () => {
  const { writer } = watchedWriter();
  const ids = await Promise.all(Array.from({ length: 1001 }, () => writer.write(note("ant"), ACTIVE)));
  expect(new Set(ids).size).toBe(1001);
});
