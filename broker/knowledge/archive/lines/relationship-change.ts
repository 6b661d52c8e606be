import type { Entry } from "../../memory/memory-table.js";
import { encodeRecord } from "../../memory/records.js";
import { entityColumn } from "../../memory/relationship-table.js";
import { isRelationship, storeWrites } from "../../memory/write.js";
import { badLine, type LineType, type Numbered, pages, type Target } from "../line-type.js";
import { Repeats } from "../repeats.js";
import { entryFields, parseEntry, type RecordRow } from "./memory.js";

interface Row extends RecordRow {
  memory_id: string;
  revision: number;
}

/** One write to a relationship. Replaying them in order rebuilds it, and each source's part of it. */
export const relationshipChangeLine: LineType<Entry> = {
  name: "relationship_change",

  read(db, stack) {
    const parts = db("relationship_parts").where({ stack, id: db.ref("memory_changes.memory_id") });
    const changes = db("memory_changes").where({ stack }).whereExists(parts);
    return pages<Row>(changes, ["memory_id", "revision"], (row) =>
      entryFields({ ...row, id: row.memory_id }),
    );
  },

  parse(fields) {
    const entry = parseEntry(fields);
    if (!isRelationship(entry)) throw new Error("its record must be a relationship");
    return entry;
  },

  importer(target) {
    const { db, textIndex, stack } = target;
    const repeats = new Repeats();
    return {
      async store(lines) {
        const all = await withLocalIds(target, lines);
        const changes = all.map(({ id, source, createdAtMs, record }) => ({
          memory_id: id,
          source,
          created_at: createdAtMs,
          record: encodeRecord(record),
        }));
        const isNew = await repeats.areNew(db, stack, changes);
        const entries = all.filter((_, index) => isNew[index]);
        await storeWrites(db, textIndex, [{ stack, entries }]);
        return entries.length;
      },
    };
  },
};

/** A stack has one relationship for each entity, so one that it has already keeps its id. */
async function withLocalIds({ db, stack }: Target, lines: readonly Numbered<Entry>[]): Promise<Entry[]> {
  const ids = lines.map(({ item }) => item.id);
  const entities = lines.map(({ item }) => entityColumn(item.record));
  const parts = () => db("relationship_parts").where({ stack });
  const known: { id: string; entity: string | null }[] = await parts()
    .whereIn("entity", entities)
    .select("id", "entity");
  const idByEntity = new Map(known.map(({ id, entity }) => [entity, id]));
  const taken = new Set<string>([
    ...(await parts().whereIn("id", ids).pluck("id")),
    ...(await db("memories").where({ stack }).whereIn("id", ids).pluck("id")),
  ]);
  return lines.map(({ lineNumber, item }) => {
    const entity = entityColumn(item.record);
    const id = idByEntity.get(entity);
    if (id !== undefined) return { ...item, id };
    if (taken.has(item.id)) throw badLine(lineNumber, `a different memory already has the id ${item.id}`);
    taken.add(item.id);
    idByEntity.set(entity, item.id);
    return item;
  });
}
