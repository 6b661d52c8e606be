// The log holds only the id of a memory that was written. Its text is read with the event, and so goes with the memory.
import { toJson } from "@bufbuild/protobuf";
import type { Knex } from "knex";
import { type MemoryRecord, MemoryRecordSchema } from "#gen/memory";
import type { JsonObject } from "../../base/json/values.js";
import { mainText } from "../../base/memory-text.js";
import type { NewEvent, Origin, StoredEvent } from "../../store/events.js";
import { firstThatFit, groupBy } from "../../store/rows.js";
import { decodeRecord } from "./records.js";
import { relationshipsFromSources } from "./relationships.js";

const WRITTEN = "memory.written";

export function written(origin: Origin, stack: string, id: string, kind: string | undefined): NewEvent {
  return { type: WRITTEN, origin, stack, data: { id, kind } };
}

export function forgotten(origin: Origin, stack: string, id: string): NewEvent {
  return { type: "memory.forgotten", origin, stack, data: { id } };
}

/** Gives each `memory.written` the memory as it is now, or `forgotten: true`. */
export async function withMemories(db: Knex, events: StoredEvent[]): Promise<StoredEvent[]> {
  const items = events.map((event) => {
    const { id = "", kind = "" } = event.type === WRITTEN ? JSON.parse(event.dataJson) : {};
    return { event, id, kind, bytes: 0, record: undefined as MemoryRecord | undefined };
  });
  const groupsOf = (some: typeof items): Iterable<typeof items> =>
    groupBy(
      some.filter(({ id }) => id),
      ({ event, kind }) => `${event.stack} ${kind === "relationship" && event.origin.source}`,
    ).values();
  const rowsOf = (group: typeof items): Knex.QueryBuilder => {
    const { event, kind } = group[0] as (typeof items)[number];
    return db(kind === "relationship" ? "relationship_parts" : "memories")
      .where({ stack: event.stack })
      .whereIn(
        "id",
        group.map(({ id }) => id),
      );
  };
  for (const group of groupsOf(items)) {
    const column = group[0]?.kind === "relationship" ? "fields" : "record";
    const rows = await rowsOf(group).select("id", db.raw("octet_length(??) as bytes", [column]));
    const sizes = new Map<string, number>(
      rows.map(({ id, bytes }: { id: string; bytes: number }) => [id, bytes]),
    );
    for (const item of group) item.bytes = sizes.get(item.id) ?? 0;
  }
  const fitting = firstThatFit(items);
  for (const group of groupsOf(fitting)) {
    const { event, kind } = group[0] as (typeof items)[number];
    const records = new Map<string, MemoryRecord | undefined>();
    if (kind === "relationship") {
      const ids = group.map(({ id }) => id);
      // Only what this source wrote of it, since the reader may distrust the others.
      const own = await relationshipsFromSources(
        db,
        event.stack ?? "",
        ids,
        (it) => it === event.origin.source,
      );
      for (const { id, record } of own) records.set(id, record);
    } else
      for (const { id, record } of await rowsOf(group).select("id", "record"))
        records.set(id, decodeRecord(record));
    for (const item of group) item.record = records.get(item.id);
  }
  return fitting.map(({ event, id, kind, record }) =>
    id
      ? {
          ...event,
          dataJson: JSON.stringify({ id, kind, ...(record ? fieldsOf(record) : { forgotten: true }) }),
        }
      : event,
  );
}

function fieldsOf(record: MemoryRecord): JsonObject {
  const json = toJson(MemoryRecordSchema, record, { useProtoFieldName: true, alwaysEmitImplicit: true });
  const { [record.kind.case ?? ""]: ofKind, ...common } = json as JsonObject;
  return { content: mainText(record), context: null, ...common, ...(ofKind as JsonObject) };
}
