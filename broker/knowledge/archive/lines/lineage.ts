// The fields of a memory's line that version 2 added: what it depends on, and what it corrects.
import type { Knex } from "knex";
import { z } from "zod";
import { MAX_READ_ITEMS } from "../../../policy/access/read-set.js";
import { SETTLEMENTS } from "../../../store/lineage/conditions.js";
import { followsFromRecords } from "../../../store/lineage/inheritance.js";
import { combine, lineageColumn, type MemoryTable, parseLineage } from "../../../store/lineage/lineage.js";
import type { NewMemory } from "../../memory/memory-table.js";
import { toStoredReads } from "../../memory/read-sets.js";
import { origin, unicodeText } from "./line-type.js";

const sources = z.array(origin.source).default([]);
const label = unicodeText.max(1024);

export const lineageSchema = z.object({
  lineage: z.strictObject({ hides: sources, marks: sources, confirmed: sources }).optional(),
  reads: z
    .strictObject({
      items: z.array(z.strictObject({ kind: label, id: label, source: label })).max(MAX_READ_ITEMS),
      partial: z.boolean(),
    })
    .optional(),
  corrections: z.record(z.string().regex(/^[\da-f-]{36}$/), z.enum(SETTLEMENTS)).optional(),
});

export function parseLineageFields(
  source: string,
  { lineage, reads, corrections }: z.infer<typeof lineageSchema>,
): Pick<NewMemory, "lineage" | "reads" | "corrections"> {
  return {
    lineage: lineage && combine(source, [lineage]),
    reads: reads && toStoredReads(reads),
    corrections,
  };
}

export interface LineageRow {
  lineage_text?: string | null;
  reads_json?: string | null;
  corrections_text?: string | null;
}

export function lineageColumns(db: Knex, table: MemoryTable): Record<string, Knex.Raw> {
  const reads = `(select reads from read_sets
    where read_sets.stack = ${table}.stack and read_sets.id = ${table}.read_set) as reads_json`;
  return { lineage_text: lineageColumn(db, table), reads_json: db.raw(reads) };
}

export const CORRECTIONS_COLUMN = `(select string_agg(old_id || ' ' || settlement, ',') from corrections
  where corrections.stack = memories.stack and new_id = memories.id) as corrections_text`;

export function lineageFields({ lineage_text, reads_json, corrections_text }: LineageRow): object {
  const corrections = corrections_text?.split(",").sort();
  return {
    lineage: lineage_text ? parseLineage(lineage_text) : undefined,
    reads: reads_json ? JSON.parse(reads_json) : undefined,
    corrections: corrections && Object.fromEntries(corrections.map((pair) => pair.split(" "))),
  };
}

/** Whether the stack's memories hold anything that version 1 would lose. */
export async function hasNewerMemories(db: Knex, stack: string): Promise<boolean> {
  if (await db("read_sets").where({ stack }).first("id")) return true;
  for (const table of ["memories", "memory_changes"]) {
    const newer = db(table)
      .where({ stack })
      .where((any) => {
        for (const field of ["thread", "occurredAt", "supersedes"])
          any.orWhereRaw("record like ?", [`%"${field}":%`]);
      });
    if (await newer.first("stack")) return true;
  }
  return !(await followsFromRecords(db, stack));
}
