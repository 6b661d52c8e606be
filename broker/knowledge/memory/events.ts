// The log holds only the id of a memory that was written. Its text is read with the event, and so goes with the memory.

import { create, toJson } from "@bufbuild/protobuf";
import type { Knex } from "knex";
import { type MemoryRecord, MemoryRecordSchema } from "#gen/memory";
import { parseJson } from "#sdk/json-parse";
import type { JsonObject } from "../../base/json/values.js";
import { mainText } from "../../base/memory-text.js";
import type { HydratedEvent } from "../../policy/events/feed.js";
import type { NewEvent, Origin, StoredEvent } from "../../store/events.js";
import { UNASSESSED } from "../../store/lineage/conditions.js";
import { dependencies, type Lineage, lineageColumn, parseLineage } from "../../store/lineage/lineage.js";
import { firstThatFit, groupBy } from "../../store/rows.js";
import { viewOf } from "./memory-table.js";
import { encodeRecord } from "./records.js";
import { relationshipsById } from "./relationships.js";

const WRITTEN = "memory.written";

export function written(origin: Origin, stack: string, id: string, kind: string | undefined): NewEvent {
  return { type: WRITTEN, origin, stack, data: { id, kind } };
}

export function forgotten(origin: Origin, stack: string, id: string): NewEvent {
  return { type: "memory.forgotten", origin, stack, data: { id } };
}

interface Item {
  readonly event: StoredEvent;
  /** Empty for another type of event. */
  readonly id: string;
  readonly kind: string;
  bytes: number;
  lineage?: Lineage;
  recordJson?: string | null | undefined;
}

/** Records up to this size are read with their sizes, which spares most pages a second query. */
const SMALL_BYTES = 8192;

/** Gives each `memory.written` the memory as it is now, or `forgotten: true`, and hides it with the memory. */
export async function withMemories(db: Knex, events: StoredEvent[]): Promise<HydratedEvent[]> {
  const items = events.map((event): Item => {
    const { id = "", kind = "" } = event.type === WRITTEN ? parseJson(event.dataJson) : {};
    return { event, id, kind, bytes: 0 };
  });
  for (const { stack, source, isRelationship, ids, group } of groupsOf(items)) {
    const columns = isRelationship
      ? "id, octet_length(fields) as bytes, null as record"
      : `id, octet_length(record) as bytes, case when octet_length(record) <= ${SMALL_BYTES} then record end as record`;
    const table = isRelationship ? "relationship_parts" : "memories";
    const rows: { id: string; bytes: number; record: string | null; lineage_text: string | null }[] =
      await db(table)
        .where(isRelationship ? { stack, source } : { stack })
        .whereIn("id", ids)
        .select(db.raw(columns), lineageColumn(db, table));
    const byId = new Map(rows.map((row) => [row.id, row]));
    for (const item of group) {
      const row = byId.get(item.id);
      [item.bytes, item.recordJson, item.lineage] = [
        row?.bytes ?? 0,
        row?.record,
        parseLineage(row?.lineage_text),
      ];
    }
  }
  const fitting = firstThatFit(items);
  for (const { stack, source, isRelationship, ids, group } of groupsOf(
    fitting.filter(({ recordJson }) => recordJson === null),
  )) {
    // Of a relationship, only what this source wrote, since the reader may distrust the others.
    const rows: { id: string; record?: string | MemoryRecord | undefined }[] = isRelationship
      ? (await relationshipsById(db, viewOf(stack, UNASSESSED), ids, (writer) => writer === source)).map(
          ({ memory }) => memory,
        )
      : await db("memories").where({ stack }).whereIn("id", ids).select("id", "record");
    const byId = new Map(
      rows.map(({ id, record }) => [id, typeof record === "object" ? encodeRecord(record) : record]),
    );
    for (const item of group) item.recordJson = byId.get(item.id);
  }
  return fitting.map(({ event, id, kind, recordJson, lineage }) =>
    lineage
      ? {
          ...event,
          hiddenWith: [...(event.hiddenWith ?? []), ...lineage.hides],
          reads: {
            sources: dependencies(lineage),
            items: [{ kind: "memory", id, source: event.origin.source }],
          },
          dataJson: JSON.stringify(recordJson ? dataOf(id, kind, recordJson) : { id, kind, forgotten: true }),
        }
      : event,
  );
}

/** Those that one query can read. */
function* groupsOf(
  items: readonly Item[],
): Generator<{ stack: string; source: string; isRelationship: boolean; ids: string[]; group: Item[] }> {
  const keyOf = ({ event, kind }: Item): string =>
    `${event.stack} ${kind === "relationship" && event.origin.source}`;
  for (const group of groupBy(
    items.filter(({ id }) => id),
    keyOf,
  ).values()) {
    const { event, kind } = group[0] as Item;
    yield {
      stack: event.stack ?? "",
      source: event.origin.source,
      isRelationship: kind === "relationship",
      ids: group.map(({ id }) => id),
      group,
    };
  }
}

const KINDS = new Map(
  MemoryRecordSchema.fields.flatMap(({ name, oneof, message }) =>
    oneof && message
      ? [
          [
            name,
            {
              fields: message.fields,
              defaults: toJson(message, create(message), { alwaysEmitImplicit: true }) as JsonObject,
            },
          ],
        ]
      : [],
  ),
);

/** Straight from the stored JSON, since triggers read every write, and going through protobuf takes five times as long. */
function dataOf(id: string, kind: string, recordJson: string): JsonObject {
  const {
    tags = [],
    context = null,
    derivedFrom = [],
    thread,
    occurredAt,
    supersedes,
    [kind]: stored,
  } = parseJson(recordJson);
  const { fields = [], defaults } = KINDS.get(kind) ?? {};
  const value = { ...defaults, ...stored };
  const content = mainText({ kind: { case: kind, value } } as MemoryRecord);
  const data: JsonObject = { id, kind, content, context, tags, derived_from: derivedFrom };
  // JSON leaves out those that the record does not have.
  Object.assign(data, { thread, occurred_at: occurredAt, supersedes });
  for (const { name, jsonName } of fields) if (jsonName in value) data[name] = value[jsonName];
  return data;
}
