import { expect, test } from "vitest";
import { addChunks } from "../../broker/knowledge/import/chunks.js";
import { addRanking } from "../../broker/store/migrations/017-ranking.js";
import { postgresDialect } from "../../broker/store/postgres/dialect.js";
import { refillCollection } from "../../broker/store/sqlite/fts5-index.js";
import { note, openMemory, record } from "../support/memory.js";
import { ON_POSTGRES } from "../support/postgres.js";

const dialect = ON_POSTGRES ? postgresDialect : { refillTextIndex: refillCollection };
const CORPORA = ["memories", "nodes", "chunks"];

test("the migration gives stored items what a write gives them today, and keeps their vectors", async () => {
  const { store, operator, plugin } = await openMemory();
  const text = "loadInvoiceTotals\nin C++";
  await operator.write(note(text), ...Array.from({ length: 510 }, (_, n) => note(`n${n}`)));
  for (const name of ["a", "b"])
    await plugin(name).write(
      record("relationship", { otherEntityId: "vet", notes: text }, { tags: ["tagged"] }),
    );
  await operator.createNode({ label: text, propertiesJson: '{\n"by":"Schröder"}' });
  await store.write(async (db) => {
    const key = { stack: "default", id: "0190a000-0000-7000-8000-000000000000", source: "operator" };
    await db("documents").insert({
      ...key,
      name: '"a"',
      format: "text",
      state: "ready",
      created_at: 5,
      updated_at: 6,
    });
    await addChunks(
      db,
      store.textIndex,
      key,
      [0, 12].map((position) => ({ position, text, terms: "" })),
    );
    await db("search_documents").update({ vector_space: 1, vector_order: db.ref("id") });
  });
  const documents = () => store.read((db) => db("search_documents").orderBy("id"));
  const before = await documents();

  await store.write(async (db) => {
    for (const corpus of CORPORA) {
      const ids = await db("search_documents").where({ corpus }).limit(5).pluck("id");
      await dialect.refillTextIndex(db, { stack: "default", corpus }, [
        ids.map((id) => ({ id, terms: "old" })),
      ]);
    }
    for (const index of ["thread", "thread_source", "vector"])
      await db.raw(`drop index search_documents_by_${index}`);
    for (const column of ["thread", "thread_order", "occurred_at", "vector_order"])
      await db.raw(`alter table search_documents drop column ${column}`);
    await db.raw("alter table vector_spaces drop column last_order");
    await addRanking(db, dialect);
  });

  expect(await documents()).toEqual(before);
  const counts = (term) =>
    store.read(async (db) => {
      const query = { terms: [term], kinds: [], hiddenSources: [], sourceWeights: new Map(), limit: 10 };
      const found = [];
      for (const corpus of CORPORA)
        found.push((await store.textIndex.search(db, { stack: "default", corpus }, query)).length);
      return found;
    });
  expect(await counts("total")).toEqual([3, 1, 2]);
  expect(await counts("schroeder")).toEqual([0, 1, 0]);
  expect(await counts("tag")).toEqual([2, 0, 0]);
  expect(await counts("n509")).toEqual([1, 0, 0]);
  expect(await counts("old")).toEqual([0, 0, 0]);
});
