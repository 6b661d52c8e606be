import { expect, onTestFinished, test } from "vitest";
import { TokenService } from "#gen/tokens";
import { TrustService } from "#gen/trust";
import { openStore } from "../../../broker/store/store.js";
import { startBroker } from "../../support/broker.js";
import { ON_POSTGRES } from "../../support/postgres.js";
import { BAD_TOKEN, holder } from "../access/support.js";

/** Makes every write to the table fail, until the returned function is called. */
async function refuseWrites(broker, event, table) {
  const store = await openStore(broker.database);
  onTestFinished(() => store.close());
  const run = (sql) => store.write((db) => db.raw(sql));
  await run(
    ON_POSTGRES
      ? `create function refuse() returns trigger language plpgsql as $$ begin raise disk_full; end $$;
         create trigger refuse before ${event} on ${table} execute function refuse()`
      : `create trigger refuse before ${event} on ${table} begin select raise(abort, 'no room'); end`,
  );
  return () => run(ON_POSTGRES ? "drop function refuse cascade" : "drop trigger refuse");
}

test("a token stops at once when its revocation cannot be stored, which happens as soon as it can", async () => {
  const broker = await startBroker();
  const client = await holder(broker, "writer");
  const allowWrites = await refuseWrites(broker, "delete", "tokens");
  const { code, stderr } = await broker.cli(["token", "revoke", "writer"]);
  expect(code).not.toBe(0);
  expect(stderr).toContain(`Revoked ${client.id} on this broker, but that is not yet stored`);
  // This reloads the cache from the database, which still has the old token.
  const successor = await holder(broker, "writer");
  await expect(client.memory.listMemories({})).rejects.toMatchObject(BAD_TOKEN);

  await allowWrites();
  const ids = async () => (await broker.stub(TokenService).listTokens({})).tokens.map(({ id }) => id);
  await expect.poll(ids).toEqual([successor.id]);
});

test("lowered trust holds at once when it cannot be stored, and raised trust does not", async () => {
  const broker = await startBroker();
  const client = await holder(broker, "writer");
  const allowWrites = await refuseWrites(broker, "insert", "assessments");
  const set = (score) =>
    broker.trust.setTrust({ entity: "client:writer", score }).catch(({ reason }) => reason);
  expect(await set(0)).toBe("NOT_YET_STORED");
  expect(await set(1)).toBe(ON_POSTGRES ? "DISK_FULL" : "DATABASE_ERROR");
  await expect(client.memory.listMemories({})).rejects.toMatchObject({ reason: "TRUST_TOO_LOW" });

  await allowWrites();
  const history = async () => (await broker.trust.getTrustHistory({ entity: "client:writer" })).assessments;
  await expect.poll(history).toMatchObject([{ score: 0 }]);
  await set(1);
  await client.memory.listMemories({});
});

test("an assessment that misses a principal warns the operator of the nearest", async () => {
  const broker = await startBroker();
  const [client] = await Promise.all([holder(broker, "writer"), holder(broker, "reader")]);
  const warnings = async (entity, trust = broker.trust) =>
    (await trust.setTrust({ entity, score: 0.9 })).warnings;
  for (const entity of ["plugin:writer", "writer"]) {
    expect(await warnings(entity)).toEqual([expect.stringContaining("client:writer")]);
  }
  for (const entity of ["client:writer", "writers", "example.com"])
    expect(await warnings(entity)).toEqual([]);
  expect(await warnings("reader", client.stub(TrustService))).toEqual([]);
  expect(await broker.cli(["trust", "set", "client:wrtier", "general", "0"])).toEqual({
    code: 0,
    stdout: "Set the trust in client:wrtier to 0 for general\n",
    stderr: expect.stringMatching(
      /^warning: client:wrtier is no known principal.* The nearest is client:writer\n$/,
    ),
  });
});
