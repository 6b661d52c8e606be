import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { resolveLimits } from "../../../broker/base/config/limits.js";
import { MemoryBudget } from "../../../broker/base/memory-budget.js";
import { aborted, deferred } from "../../../broker/base/waiting.js";
import { Operations } from "../../../broker/jobs/operations/operations.js";
import { newCaller } from "../../../broker/policy/access/caller.js";
import { OPERATOR } from "../../../broker/policy/access/principal.js";
import { Stacks } from "../../../broker/policy/stacks/stacks.js";
import { Trust } from "../../../broker/policy/trust/trust.js";
import { openStore } from "../../../broker/store/store.js";
import { ToolRegistry } from "../../../broker/tools/registry.js";
import { createDatabase, ON_POSTGRES } from "../../support/postgres.js";

const operator = newCaller(OPERATOR);
const { signal } = new AbortController();

/** A queue on a real database, whose one kind runs the function that an operation's name picks. */
async function open(jobs, limits = {}) {
  const dir = mkdtempSync(join(tmpdir(), "tenon-test-"));
  const store = await openStore(ON_POSTGRES ? createDatabase() : join(dir, "tenon.db"));
  const log = pino({ enabled: false });
  const stacks = await Stacks.open(store);
  const operations = await Operations.open({
    store,
    log,
    stacks,
    trust: await Trust.open(store, stacks, resolveLimits()),
    registry: new ToolRegistry(log),
    limits: resolveLimits(limits),
    principalOf: () => OPERATOR,
    budget: new MemoryBudget(Infinity),
    admission: { admit: () => {} },
    refusals: { notice: () => {} },
  });
  onTestFinished(async () => {
    operations.stop();
    await operations.close();
    await store.close();
    rmSync(dir, { recursive: true });
  });
  const ended = [];
  operations.define("job", {
    concurrency: 1,
    run: async (operation) => JSON.stringify((await jobs[operation.name](operation)) ?? {}),
    onEnded: ({ name, state }) => void ended.push(`${name} ${state}`),
  });
  const queue = (name, options = {}) =>
    operations.queue(operator, { kind: "job", name, inputJson: "{}", ...options });
  const run = async (name) => operations.wait(operator, (await queue(name)).id, signal);
  const child = async (parent, name, options) =>
    operations.wait(
      parent.caller,
      (await queue(name, { parentId: parent.id, ...options })).id,
      parent.signal,
    );
  return { store, operations, ended, queue, run, child };
}

test("a key gives the same child at once and later, and children share one copy of a state", async () => {
  const states = [];
  const workflowStateJson = '{"earlier":1}';
  const { store, run, child } = await open({
    step: (step) => void states.push(step.workflowStateJson),
    async parent(parent) {
      const keys = Array.from({ length: 200 }, (_, index) => `${index % 100}`);
      const steps = await Promise.all(keys.map((key) => child(parent, "step", { key, workflowStateJson })));
      const again = await child(parent, "step", { key: "0" });
      return { distinct: new Set([...steps, again].map(({ id }) => id)).size };
    },
  });
  expect((await run("parent")).outputJson).toBe('{"distinct":100}');
  expect(states).toEqual(Array(100).fill(workflowStateJson));
  expect(await store.read((db) => db("workflow_states"))).toHaveLength(1);
});

test("a cancel reaches children of children, and no child is added afterwards", async () => {
  const reached = deferred();
  const { operations, ended, queue, child } = await open({
    top: (top) => child(top, "middle"),
    middle: (middle) => child(middle, "leaf"),
    leaf(leaf) {
      reached.resolve();
      return aborted(leaf.signal);
    },
  });
  const { id } = await queue("top");
  await reached.promise;
  await operations.cancel(operator, id);
  expect(ended.sort()).toEqual(["leaf cancelled", "middle cancelled", "top cancelled"]);
  await expect(queue("leaf", { parentId: id })).rejects.toMatchObject({ reason: "CANCELLED" });
});

test("no child outlives its parent", async () => {
  const { ended, queue, run } = await open({
    top: ({ id }) => queue("late", { parentId: id, delayMs: 60_000 }).then(() => ({})),
  });
  await run("top");
  expect(ended).toEqual(["late cancelled", "top succeeded"]);
});

test("a waiter's slot goes to what it waits for, not to the backlog", async () => {
  const events = [];
  const { run, child } = await open({
    step: () => void events.push("step"),
    async top(top) {
      events.push("top");
      await child(top, "step");
    },
  });
  await Promise.all([run("top"), run("top"), run("top")]);
  expect(events).toEqual(["top", "step", "top", "step", "top", "step"]);
});

test("history keeps the last to end with their children, and all that is unfinished", async () => {
  const { store, queue, run, child } = await open(
    { step: () => {}, top: (top) => child(top, "step").then(() => ({})) },
    { max_operation_history: 2 },
  );
  const kept = [await queue("top", { delayMs: 60_000 })];
  for (let count = 0; count < 3; count++) await run("top");
  kept.push(await run("top"), await run("top"));
  const rows = () => store.read((db) => db("operations").orderBy("id"));
  await expect.poll(async () => (await rows()).length).toBe(5);
  expect((await rows()).filter((row) => !row.parent_id).map(({ id }) => id)).toEqual(
    kept.map(({ id }) => id),
  );
});

test("a result that the database will never take fails its operation, and frees its slot", async () => {
  const { store, queue, operations, run } = await open({ same: () => ({ same: true }), other: () => {} });
  await store.write((db) => db.raw("create unique index one_of_each on operations (output)"));
  await run("same");
  const { id } = await queue("same", { retries: 3 });
  expect(await operations.wait(operator, id, signal)).toMatchObject({
    state: "failed",
    attempts: 1,
    failure: { message: expect.stringContaining("result could not be stored"), mayHaveRun: true },
  });
  expect((await run("other")).state).toBe("succeeded");
});
