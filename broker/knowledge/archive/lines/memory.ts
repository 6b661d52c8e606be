import { fromJson, type JsonValue } from "@bufbuild/protobuf";
import { z } from "zod";
import { MemoryRecordSchema } from "#gen/memory";
import { parseJson } from "#sdk/json-parse";
import { inheritAll } from "../../../store/lineage/inheritance.js";
import { checkRecords } from "../../memory/checks.js";
import { breakCircles, resolveCorrections } from "../../memory/corrections.js";
import type { NewMemory } from "../../memory/memory-table.js";
import { encodeRecord, fillDefaults } from "../../memory/records.js";
import { isRelationship, storeWrites } from "../../memory/write.js";
import { badLine, type LineType, type OriginRow, origin, originOf, pages } from "./line-type.js";
import {
  CORRECTIONS_COLUMN,
  type LineageRow,
  lineageColumns,
  lineageFields,
  lineageSchema,
  parseLineageFields,
} from "./lineage.js";

export interface RecordRow extends OriginRow, LineageRow {
  record: string;
}

const schema = z.strictObject({ ...origin, record: z.looseObject({}), ...lineageSchema.shape });

/** Checks a record by the same rules as a write does. */
export function parseEntry(fields: unknown): NewMemory {
  const { id, source, createdAt, record: json, ...links } = schema.parse(fields);
  const record = fromJson(MemoryRecordSchema, json as JsonValue);
  checkRecords([record]);
  return { id, source, createdAtMs: createdAt, record, ...parseLineageFields(source, links) };
}

export function entryFields(row: RecordRow): object {
  return { ...originOf(row), record: parseJson(row.record), ...lineageFields(row) };
}

/** A memory of any kind but a relationship. */
export const memoryLine: LineType<NewMemory> = {
  name: "memory",

  read(db, stack, version) {
    const rows = db("memories").where({ stack }).select("*");
    if (version > 1)
      rows.select(...Object.values(lineageColumns(db, "memories")), db.raw(CORRECTIONS_COLUMN));
    return pages<RecordRow>(rows, ["id"], entryFields);
  },

  parse(fields) {
    const entry = parseEntry(fields);
    if (isRelationship(entry)) throw new Error('a relationship needs the type "relationship_change"');
    fillDefaults(entry.record);
    return entry;
  },

  importer: ({ db, textIndex, stack, distrusted }) => ({
    async store(lines) {
      const ids = lines.map(({ item }) => item.id);
      const rows: RecordRow[] = await db("memories").where({ stack }).whereIn("id", ids);
      const relationships = await db("relationship_parts").where({ stack }).whereIn("id", ids).pluck("id");
      const known = new Map(rows.map(({ id, source, record }) => [id, contentOf(source, record)]));
      for (const id of relationships) known.set(id, "");
      const entries: NewMemory[] = [];
      for (const { lineNumber, item } of lines) {
        const content = contentOf(item.source, encodeRecord(item.record));
        if (!known.has(item.id)) entries.push(item);
        else if (known.get(item.id) !== content) {
          throw badLine(lineNumber, `a different memory already has the id ${item.id}`);
        }
        known.set(item.id, content);
      }
      await storeWrites(db, textIndex, [{ stack, entries }]);
      return entries.length;
    },

    // A memory may come before those that it names, even by a whole import.
    async finish() {
      await breakCircles(db, stack);
      await resolveCorrections(db, stack);
      await inheritAll(db, stack, distrusted);
    },
  }),
};

/**
 * Returns a memory's content for comparison. It leaves out a goal's status, which can change, so the stack's
 * own is kept.
 */
function contentOf(source: string, recordJson: string): string {
  const record = parseJson(recordJson);
  delete record.goal?.status;
  return JSON.stringify([source, record]);
}
