import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { StackService } from "#gen/stacks";
import { connect } from "#sdk";
import { TestBroker } from "../support/broker.js";

const broker = new TestBroker({ builtins: true });
beforeAll(() => broker.start());
beforeEach(async ({ task }) => {
  const id = `s${task.id.replace(/\W/g, "")}`;
  await broker.stub(StackService).createStack({ id });
  await broker.stub(StackService).useStack({ id });
});
afterAll(() => broker.close());

const remember = (input) => broker.call("memory.remember", input);

/** What each of the two tools finds. */
async function searches(query: string) {
  const { memories } = await broker.call("memory.search", { query });
  const { hits } = await broker.call("search.query", { query });
  return [memories, hits];
}

function clientNamed(name: string) {
  const client = connect({ address: broker.address, as: name });
  onTestFinished(() => client.close());
  return client;
}

test("memory.remember gives each call its own warnings", async () => {
  const [sound, unsound] = await Promise.all([
    remember({ content: "Seen" }),
    remember({ content: "Heard", derived_from: ["no-such-memory"] }),
  ]);
  expect(sound).toEqual({ id: expect.any(String) });
  expect(unsound).toEqual({ id: expect.any(String), warnings: [expect.stringContaining("no-such-memory")] });
});

test("a correction takes the place of the caller's own memory", async () => {
  const old = await remember({ content: "The pier is open" });
  const { id } = await remember({ content: "The pier is shut", supersedes: [old.id] });
  for (const found of await searches("pier")) expect(found).toMatchObject([{ id }]);
});

test("a disputed memory is shown with its correction", async () => {
  const old = await remember({ content: "The pier is open" });
  const input = { content: "Tried it", kind: "episode", outcome: "Shut", supersedes: [old.id] };
  const { id } = await clientNamed("peer").call("memory.remember", input);
  const corrections = [{ id, content: "Tried it: Shut", source: "client:peer" }];
  for (const found of await searches("pier")) expect(found).toMatchObject([{ id: old.id, corrections }]);
});

test("identical memories are shown once, with their count", async () => {
  await Promise.all([remember({ content: "Buy rope" }), remember({ content: "Buy rope" })]);
  for (const found of await searches("rope"))
    expect(found).toMatchObject([{ content: "Buy rope", count: 2 }]);
});

test("a memory that rests on a distrusted source is shown as suspect", async () => {
  const rumour = await clientNamed("gossip").note("A rumour");
  const { id } = await remember({ content: "A guess", derived_from: [rumour] });
  await broker.trust.setTrust({ entity: "client:gossip", domain: "memory", score: 0.1 });
  for (const found of await searches("guess")) expect(found).toMatchObject([{ id, suspect: true }]);
});
