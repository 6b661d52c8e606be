import { createHash } from "node:crypto";
import type { Knex } from "knex";
import { groupBy } from "../../../store/rows.js";
import type { NewMemory } from "../../memory/memory-table.js";
import { encodeRecord } from "../../memory/records.js";
import { entityColumn } from "../../memory/relationships.js";
import { isRelationship, storeWrites } from "../../memory/write.js";
import { badLine, type ImportTarget, type LineType, type Numbered, pages } from "./line-type.js";
import { entryFields, parseEntry, type RecordRow } from "./memory.js";

interface Row extends RecordRow {
  memory_id: string;
  revision: number;
}

/** One write to a relationship. Replaying the writes in order rebuilds each source's contribution. */
export const relationshipChangeLine: LineType<NewMemory> = {
  name: "relationship_change",

  read(db, stack) {
    const contributions = db("relationship_parts").where({ stack, id: db.ref("memory_changes.memory_id") });
    const changes = db("memory_changes").where({ stack }).whereExists(contributions);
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
    const deduplicator = new ChangeDeduplicator();
    return {
      async store(lines) {
        const all = await withLocalIds(target, lines);
        const changes = all.map(({ id, source, createdAtMs, record }) => ({
          memory_id: id,
          source,
          created_at: createdAtMs,
          record: encodeRecord(record),
        }));
        const isNew = await deduplicator.areNew(db, stack, changes);
        const entries = all.filter((_, index) => isNew[index]);
        await storeWrites(db, textIndex, [{ stack, entries }]);
        return entries.length;
      },
    };
  },
};

/** A write to a memory that can change, as the table of changes holds it. */
interface Change {
  readonly memory_id: string;
  readonly source: string;
  readonly created_at: number | string;
  readonly record: string;
}

/** A stack has one relationship for each entity, so a change to one that exists takes that one's id. */
async function withLocalIds(
  { db, stack }: ImportTarget,
  lines: readonly Numbered<NewMemory>[],
): Promise<NewMemory[]> {
  const ids = lines.map(({ item }) => item.id);
  const entities = lines.map(({ item }) => entityColumn(item.record));
  const contributions = () => db("relationship_parts").where({ stack });
  const known: { id: string; entity: string | null }[] = await contributions()
    .whereIn("entity", entities)
    .select("id", "entity");
  const idByEntity = new Map(known.map(({ id, entity }) => [entity, id]));
  const taken = new Set<string>([
    ...(await contributions().whereIn("id", ids).pluck("id")),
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

/**
 * Finds the changes that a stack lacks. A change has no id, and one request can make the same change twice,
 * so the nth copy in a file is new if the stack has fewer than n.
 */
class ChangeDeduplicator {
  /** Equal changes have the same time and so are adjacent. Only the current run of them is counted. */
  readonly #seen = new Map<string, number>();
  #run = "";

  /** Says whether each of the file's next changes is new. */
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
