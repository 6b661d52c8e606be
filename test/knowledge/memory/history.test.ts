import { expect, test } from "vitest";
import { startBroker } from "../../support/broker.js";
import { exported, imported } from "../archive/support.js";

const config = { limits: { max_relationship_history_bytes: 4096, max_trust_history_bytes: 4096 } };
const change = (value) => ({ kind: { case: "relationship", value: { otherEntityId: "ada", ...value } } });
const linesOf = (file, type) => file.split("\n").filter((line) => line.includes(`"type":"${type}"`));

async function rewrite(broker, from, count) {
  for (let n = from; n < from + count; n++) {
    await broker.memory.writeMemories({ records: [change({ trustLevel: n / 100 })] });
    await broker.trust.setTrust({ entity: "ada", score: n / 100 });
  }
}

async function current(broker) {
  const { relationships } = await broker.memory.getRelationships({});
  return { relationships, trust: (await broker.trust.getTrust({ entity: "ada" })).assessments };
}

test("histories are bounded, and what is current survives in the stack and in its export", async () => {
  const [broker, other] = await Promise.all([startBroker({ config }), startBroker({ config })]);
  await broker.trust.setTrust({ entity: "ada", domain: "cooking", score: 1 });
  await broker.memory.writeMemories({ records: [change({}), change({ entityType: "person" })] });
  await rewrite(broker, 0, 5);
  const early = await exported(broker);
  await rewrite(broker, 5, 35);

  const file = await exported(broker);
  expect(linesOf(file, "relationship_change").length).toBeLessThan(16);
  expect(linesOf(file, "assessment").length).toBeLessThan(17);
  const now = await current(broker);
  expect(now).toMatchObject({
    relationships: [{ interactionCount: 42, record: change({ entityType: "person", trustLevel: 0.39 }) }],
    trust: [{ score: 1 }, { score: 0.39 }],
  });
  await imported(other, file);
  expect(await current(other)).toEqual(now);
  // What was dropped does not come back as if it were new.
  expect((await imported(broker, early)).added).toBe(0n);
  expect(await current(broker)).toEqual(now);
});

test("history that came in whole, as from an import or an older version, is never dropped", async () => {
  const [roomy, broker] = await Promise.all([startBroker(), startBroker({ config })]);
  await rewrite(roomy, 0, 20);
  const file = await exported(roomy);
  await imported(broker, file);
  await rewrite(broker, 20, 20);
  const after = await exported(broker);
  for (const type of ["relationship_change", "assessment"]) {
    expect(linesOf(after, type).length).toBeLessThan(40);
    const times = (text) => linesOf(text, type).map((line) => JSON.parse(line).createdAt);
    expect(times(after).slice(0, 20)).toEqual(times(file));
  }
});
