import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Knex } from "knex";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { LlmService } from "#gen/llm";
import { StackService } from "#gen/stacks";
import { WorkflowService } from "#gen/workflows";
import { connect } from "../../../broker/store/postgres/connect.js";
import { JOBS, operationsOf, withJobs } from "../../jobs/operations/support.js";
import { begin as beginRun, run, source } from "../../jobs/workflows/support.js";
import { importer, prose } from "../../knowledge/import/support.js";
import { prepareBroker, TestBroker } from "../../support/broker.js";
import { startModelServer } from "../../support/model-server.js";
import { createDatabase, TestPostgres } from "../../support/postgres.js";

const on = (database, options) => ({ ...options, env: { TENON_DATABASE: database } });

describe("a broker that lacks the tool and the model", () => {
  const limits = { max_running_operations: 1, max_queued_operations: 5 };
  const asker = JOBS.replace('name: "jobs"', 'name: "asker"');
  const bare = new TestBroker({
    files: { "plugins/asker_plugin.js": asker },
    config: { limits, plugins: { asker: { permissions: ["operations", "tools.call"] } } },
  });
  const { queue, wait, get, cancel, begin, ...through } = operationsOf(bare);
  let model: Awaited<ReturnType<typeof startModelServer>>;
  let equipped: TestBroker;

  beforeAll(async () => {
    model = await startModelServer();
    const { files, config } = withJobs(limits);
    const llm = { ...model.config, embedding_model: undefined };
    equipped = new TestBroker(on(bare.database, { files, config: { ...config, llm } }));
    await Promise.all([bare.start(), equipped.start()]);
    await vi.waitFor(() => queue("jobs.echo").then(wait), 30_000);
  });
  afterAll(() => Promise.all([bare.close(), equipped.close(), model.close()]));

  test("refuses what the other would", async () => {
    await expect(queue("jobs.note")).rejects.toMatchObject({ reason: "INVALID_INPUT" });
    await expect(queue("jobs.missing")).rejects.toMatchObject({ reason: "TOOL_NOT_FOUND" });
  });

  test("sees progress, and its cancel reaches the tool", async () => {
    const id = await begin("jobs.hold", { label: "far" });
    expect((await get(id)).progress).toMatchObject({ message: "holding" });
    await cancel(id);
    expect((await through.run("jobs.note", { label: "far aborted" })).outputJson).toBe('{"runs":2}');
  });

  test("adds and runs a workflow, whose events the other can follow too", async () => {
    const steps = [{ id: "a", tool: "jobs.echo", input: { n: 1 } }];
    await bare.stub(WorkflowService).addWorkflow({ source: source({ name: "far", steps }) });
    expect(await bare.call("workflow.far")).toEqual({ n: 1 });
    for (const broker of [bare, equipped])
      expect(await run(broker, steps)).toMatchObject({ states: { a: "succeeded" }, output: { n: 1 } });
  });

  test("cancels a run, and with it the step that the other is running", async () => {
    const id = await beginRun(equipped, [{ id: "a", tool: "jobs.hold", input: { label: "step" } }]);
    const ended = operationsOf(equipped).wait(id);
    await vi.waitFor(() => expect(runsOf(equipped)).toContain("step"), 30_000);
    await bare.stub(WorkflowService).cancelWorkflowRun({ id });
    expect((await ended).state).toBe("cancelled");
    await expect.poll(() => runsOf(equipped)).toContain("step aborted");
  });

  test("waits in its only slot for a call that the other makes, and the reverse", async () => {
    const inner = { tool: "asker.relay", input: { tool: "jobs.echo", input: { n: 1 } } };
    expect(await through.run("jobs.relay", inner)).toMatchObject({ outputJson: '{"n":1}' });
  });

  test("queues a chat", async () => {
    const llm = bare.stub(LlmService);
    const { operationId } = await llm.queueChat({ chat: { messages: [{ role: "user", content: "hi" }] } });
    expect(await wait(operationId)).toMatchObject({ state: "succeeded", attempts: 1 });
  });

  test("has a plugin whose operation runs on the other, as that plugin", async () => {
    const { id } = await bare.call("asker.queue", { tool: "jobs.context" });
    expect(JSON.parse((await wait(id)).outputJson).caller).toBe("plugin:asker");
  });

  test("shares each owner's limit with the other", async () => {
    const add = (broker) => operationsOf(broker).queue("jobs.echo", {}, { delayMs: 3_600_000 });
    const results = await Promise.allSettled(
      [bare, equipped].flatMap((each) => [1, 2, 3].map(() => add(each))),
    );
    expect(results.flatMap(({ reason }) => reason?.reason ?? [])).toEqual(["QUEUE_FULL"]);
    await Promise.all(results.flatMap(({ value }) => (value ? cancel(value) : [])));
  });

  test("an import that was taken over writes no more, though its broker has not heard", async () => {
    const db = connect(bare.database, 1);
    onTestFinished(() => db.destroy());
    // The commit of its first chunks also does what another broker's takeover would.
    await db.raw(`
      create function take_over() returns trigger language plpgsql as $$ begin
        update operations set state = 'queued', due_at = due_at + 3600000 where id = new.operation_id;
        return new;
      end $$;
      create trigger take_over after update on documents for each row
        when (new.name like '%taken.txt%' and old.chunk_count = 0 and new.chunk_count > 0)
        execute function take_over()`);
    await bare.stub(StackService).createStack({ id: "papers" });
    const { send, add, get: getDocument, wait: waitDocument } = importer(bare, "papers");
    const { document, operationId } = await send("taken.txt", prose(400));
    await expect.poll(() => get(operationId)).toMatchObject({ state: "queued", attempts: 1 });
    const { chunkCount } = await add("other.txt", prose(400).toUpperCase());
    expect((await getDocument(document.id)).state).toBe("importing");

    await makeDueAndLose(db, operationId);
    expect(await waitDocument(document.id)).toMatchObject({ state: "ready", chunkCount });
  });

  test("finds an operation whose place in the line was lost", async () => {
    const db = connect(bare.database, 1);
    onTestFinished(() => db.destroy());
    const id = await queue("jobs.echo", {}, { delayMs: 3_600_000 });
    await makeDueAndLose(db, id);
    expect((await wait(id)).state).toBe("succeeded");
  });
});

test("a broker goes on taking work after the queue's own queries have failed", async () => {
  const broker = await prepareBroker(withJobs()).start();
  const db = connect(broker.database, 1);
  onTestFinished(() => db.destroy());
  await db.raw(`
    create sequence refusals;
    create function refuse() returns trigger language plpgsql
      as $$ begin perform nextval('public.refusals'); raise 'refused'; end $$`);
  const refusing = async (event: string, table: string, act: () => Promise<unknown>) => {
    const target = `graphile_worker._private_${table}`;
    await db.raw(`alter sequence refusals restart;
      create trigger refuse before ${event} on ${target} for each row execute function refuse()`);
    await act();
    await expect.poll(() => db("refusals").pluck("is_called")).toEqual([true]);
    await db.raw(`drop trigger refuse on ${target}`);
    expect((await operationsOf(broker).run("jobs.echo")).state).toBe("succeeded");
  };

  await refusing("delete", "jobs", () => operationsOf(broker).run("jobs.echo"));
  expect(await broker.stop()).toBe(0);
  await refusing("insert", "tasks", () => broker.start());
});

test("a broker that starts leaves running work alone, and takes it when the first hangs", async () => {
  const first = await prepareBroker({ ...withJobs(), ownProcess: true }).start();
  const second = prepareBroker(on(first.database, withJobs()));
  const { begin } = operationsOf(first);
  const { get, wait } = operationsOf(second);
  const again = await begin("jobs.hold_idempotent", { label: "again" });
  const once = await begin("jobs.hold", { label: "once" });
  await second.start();
  // Longer than a dead broker's work is left.
  await sleep(4500);
  expect(await get(again)).toMatchObject({ state: "running", attempts: 1 });

  first.daemon.kill("SIGSTOP");
  try {
    expect(await wait(once)).toMatchObject({ state: "failed", failure: { reason: "INTERRUPTED" } });
    await expect.poll(() => get(again)).toMatchObject({ attempts: 2, progress: { message: "holding" } });
  } finally {
    first.daemon.kill("SIGCONT");
  }
  // The old attempt is stopped, and what it returns then is not the operation's outcome.
  await expect.poll(() => runsOf(first)).toContain("again aborted");
  expect(await first.stop()).toBe(0);
  expect(await get(again)).toMatchObject({ state: "running", attempts: 2 });
  await second.call("jobs.release", { label: "again" });
  expect(await wait(again)).toMatchObject({ state: "succeeded", attempts: 2 });
}, 120_000);

test("work outlasts a restart of the database, and a broker that stops hands its own over", async () => {
  const server = await new TestPostgres().start();
  onTestFinished(() => server.close());
  const options = on(
    createDatabase({ dir: server.dir, template: "template1" }),
    withJobs({ drain_timeout: "100ms" }),
  );
  const [first, second] = [await prepareBroker(options).start(), prepareBroker(options)];
  const { begin, get } = operationsOf(first);
  const handed = await begin("jobs.hold_idempotent", { label: "handed" });
  const steps = [
    { id: "a", tool: "jobs.hold", input: { label: "step" } },
    { id: "b", tool: "jobs.echo", input: { runs: "{{ steps.a.runs }}" } },
  ];
  const running = run(first, steps);
  await expect.poll(() => runsOf(first)).toContain("step");
  await second.start();

  await server.stop("SIGQUIT");
  await first.call("jobs.release", { label: "step" });
  await server.start();
  expect(await running).toMatchObject({ state: "succeeded", attempts: 1, output: { runs: 1 } });
  expect(await get(handed)).toMatchObject({ state: "running", attempts: 1 });

  expect(await first.stop()).toBe(0);
  await expect.poll(() => operationsOf(second).get(handed)).toMatchObject({ state: "running", attempts: 2 });
  expect(second.log.map(({ msg }) => msg)).not.toContain("operations_taken_over");
}, 120_000);

/** What the plugin "jobs" of this broker has noted. */
function runsOf({ home }) {
  const file = readdirSync(home.root, { recursive: true }).find((path) => path.endsWith("/runs"));
  return readFileSync(join(home.root, file), "utf8").split("\n");
}

/** Makes a delayed operation due, and takes away its place in the line. */
async function makeDueAndLose(db: Knex, id: string) {
  await expect.poll(() => db("graphile_worker.jobs").where({ key: id })).toHaveLength(1);
  await db.transaction(async (both) => {
    await both.raw("select graphile_worker.remove_job(?)", [id]);
    await both("operations").where({ id }).update({ due_at: 0 });
  });
}
