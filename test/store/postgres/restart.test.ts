import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { Code } from "#sdk/errors";
import { openStore } from "../../../broker/store/store.js";
import { driving } from "../../knowledge/search/support.js";
import { holder } from "../../policy/access/support.js";
import { startBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { createDatabase, TestPostgres } from "../../support/postgres.js";

test("PostgreSQL crashes under load, and no acknowledged write is lost", async () => {
  const server = new TestPostgres();
  onTestFinished(() => server.close());
  // A default with which the server would acknowledge what it has not written.
  const start = () => server.start("synchronous_commit=off", "wal_writer_delay=10s");
  await start();
  const database = createDatabase({ dir: server.dir, template: "template0" });
  const broker = await startBroker({ env: { TENON_DATABASE: database } });
  const { notes, useNewStack } = driving(broker);
  await useNewStack("load");
  const client = await holder(broker, "steady");

  const acknowledged = [];
  const codes = new Set();
  let isLoaded = true;
  const writers = Array.from({ length: 16 }, async (_, writer) => {
    for (let count = 0; isLoaded; count++) {
      try {
        acknowledged.push(...(await notes(`note ${writer} ${count}`)));
      } catch (error) {
        codes.add(error.code);
        await setTimeout(20);
      }
    }
  });
  onTestFinished(() => {
    isLoaded = false;
  });
  const moreWrites = () => expect.poll(() => acknowledged.length).toBeGreaterThan(acknowledged.length + 100);
  const logged = (message) => broker.log.filter(({ msg }) => msg === message).length;

  for (const round of [1, 2]) {
    await moreWrites();
    await server.stop("SIGQUIT");
    await expect.poll(() => logged("database_away")).toBe(round);
    const { message } = await failureOf(client.memory.listMemories({}));
    expect(message).toContain("Cannot reach postgres://");
    await client.tools.listTools({});
    await start();
  }
  await moreWrites();
  isLoaded = false;
  await Promise.all(writers);

  const store = await openStore(database);
  const stored = new Set(await store.read((db) => db("memories").pluck("id")).finally(() => store.close()));
  expect(acknowledged.filter((id) => !stored.has(id))).toEqual([]);
  expect([...codes]).toEqual([Code.Unavailable]);
  expect([logged("database_away"), logged("database_back")]).toEqual([2, 2]);
  expect(broker.log.filter(({ level }) => level !== "info").length).toBeLessThan(10);
});
