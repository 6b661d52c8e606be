import { createHash } from "node:crypto";
import type { Knex } from "knex";
import { groupBy } from "../../../store/rows.js";
import type { Entry } from "../../memory/memory-table.js";
import { encodeRecord } from "../../memory/records.js";
import { entityColumn } from "../../memory/relationships.js";
import { isRelationship, storeWrites } from "../../memory/write.js";
import { badLine, type LineType, type Numbered, pages, type Target } from "./line-type.js";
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

/** A write to a memory that can change, as the table of changes holds it. */
interface Change {
  readonly memory_id: string;
  readonly source: string;
  readonly created_at: number | string;
  readonly record: string;
}

/**
 * Tells the changes that a stack lacks. A change has no id of its own, and one request can make the
 * same change twice, so the nth of its like in a file is new if the stack has fewer than n.
 */
class Repeats {
  /** Changes that are alike share a time, and so lie together: only the current run is counted. */
  readonly #seen = new Map<string, number>();
  #run = "";

  /** For each of the file's next changes, whether it is new. */
  async areNew(db: Knex, stack: string, changes: readonly Change[]): Promise<boolean[]> {
    const rows: Change[] = await db("memory_changes")
      .where({ stack })
      .whereIn("memory_id", [...new Set(changes.map((change) => change.memory_id))])
      .whereIn("created_at", [...new Set(changes.map((change) => change.created_at))]);
    const stored = groupBy(rows, digestOf);
    return changes.map((change) => {
      const run = `${change.memory_id} ${change.created_at}`;
      if (run !== this.#run) this.#seen.clear();
      this.#run = run;
      const digest = digestOf(change);
      const nth = (this.#seen.get(digest) ?? 0) + 1;
      this.#seen.set(digest, nth);
      return nth > (stored.get(digest)?.length ?? 0);
    });
  }
}

function digestOf({ memory_id, source, created_at, record }: Change): string {
  return createHash("sha256").update(`${memory_id} ${source} ${created_at} ${record}`).digest("base64");
}
