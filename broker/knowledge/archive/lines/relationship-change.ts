import { createHash } from "node:crypto";
import type { Knex } from "knex";
import { z } from "zod";
import { droppedTest, type HistoryKey } from "../../../store/history.js";
import { inheritAll } from "../../../store/lineage/inheritance.js";
import { groupBy } from "../../../store/rows.js";
import type { NewMemory } from "../../memory/memory-table.js";
import { encodeRecord } from "../../memory/records.js";
import { CHANGES, entityColumn } from "../../memory/relationships.js";
import { isRelationship, storeWrites } from "../../memory/write.js";
import { badLine, type ImportTarget, type LineType, type Numbered, pages } from "./line-type.js";
import { lineageColumns } from "./lineage.js";
import { entryFields, parseEntry, type RecordRow } from "./memory.js";

interface Row extends RecordRow {
  memory_id: string;
  revision: number;
  dropped: number | null;
}

interface ChangeLine extends NewMemory {
  /** On a source's first change: how many of its later ones were dropped from the history. */
  readonly droppedChanges: number;
}

const schema = z.looseObject({ droppedChanges: z.int32().min(0).default(0) });

const DROPPED = `(
  select interactions - (
    select count(*) from memory_changes as kept
    where kept.stack = part.stack and kept.memory_id = part.id and kept.source = part.source
  ) from relationship_parts as part
  where part.stack = memory_changes.stack and part.id = memory_changes.memory_id
    and part.source = memory_changes.source and part.first_revision = memory_changes.revision
) as dropped`;

/** One write to a relationship. Replaying the writes in order rebuilds each source's contribution. */
export const relationshipChangeLine: LineType<ChangeLine> = {
  name: "relationship_change",

  read(db, stack, version) {
    const contributions = db("relationship_parts").where({ stack, id: db.ref("memory_changes.memory_id") });
    const changes = db("memory_changes")
      .where({ stack })
      .whereExists(contributions)
      .select("*", db.raw(DROPPED));
    // A source's latest change carries the lineage of all of its changes.
    for (const [name, column] of version > 1
      ? Object.entries(lineageColumns(db, "relationship_parts"))
      : []) {
      const latest = {
        source: db.ref("memory_changes.source"),
        updated_at: db.ref("memory_changes.created_at"),
      };
      changes.select(contributions.clone().where(latest).select(column).as(name));
    }
    return pages<Row>(changes, ["memory_id", "revision"], (row) => ({
      ...entryFields({ ...row, id: row.memory_id }),
      droppedChanges: row.dropped || undefined,
    }));
  },

  parse(fields) {
    const { droppedChanges, ...rest } = schema.parse(fields);
    const entry = parseEntry(rest);
    if (!isRelationship(entry)) throw new Error("its record must be a relationship");
    return { ...entry, droppedChanges };
  },

  importer(target) {
    const { db, textIndex, stack, distrusted } = target;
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
        const keyOf = ({ id, source }: NewMemory): HistoryKey => ({ memory_id: id, source });
        const wasDropped = await droppedTest(db, CHANGES, stack, all.map(keyOf));
        const entries = all.filter(
          (entry, index) => isNew[index] && !wasDropped(keyOf(entry), entry.createdAtMs),
        );
        await storeWrites(db, textIndex, [{ stack, entries }]);
        for (const { id, source, droppedChanges } of entries) {
          if (droppedChanges > 0)
            await db("relationship_parts")
              .where({ stack, id, source })
              .increment("interactions", droppedChanges);
        }
        return entries.length;
      },
      finish: () => inheritAll(db, stack, distrusted),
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
  lines: readonly Numbered<ChangeLine>[],
): Promise<ChangeLine[]> {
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
