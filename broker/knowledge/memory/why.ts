// Where a memory came from, for the operator.
import { create } from "@bufbuild/protobuf";
import type { Knex } from "knex";
import { type LineageNode, LineageNodeSchema, type MemorySummary, MemorySummarySchema } from "#gen/memory";
import { mainText } from "../../base/memory-text.js";
import { isHiddenBy, isMemoryId, readAuthorships } from "../../store/lineage/inheritance.js";
import { EFFECTS } from "../../store/lineage/lineage.js";
import { chunks } from "../../store/rows.js";
import { memoriesById, type StoredMemory, type View } from "./memory-table.js";
import { readSetsById } from "./read-sets.js";
import { relationshipsById } from "./relationships.js";

const MAX_NODES = 200;
/** With the inputs of one more memory, an answer still fits the 4 MiB that gRPC clients take. */
const MAX_ENTRIES = 10_000;
const MAX_ID_LENGTH = 200;
const SUMMARY_LENGTH = 200;
/** Each memory may be 1 MiB. */
const MEMORIES_PER_READ = 16;

export interface LineageGraph {
  readonly nodes: LineageNode[];
  readonly truncated: boolean;
}

/** Goes breadth first, so that what is cut off is the furthest. */
export async function traceLineage(db: Knex, view: View, id: string): Promise<LineageGraph> {
  const nodes: LineageNode[] = [];
  const queue = [id];
  const queued = new Set(queue);
  let entries = 0;
  while (queue.length > 0) {
    for await (const stored of eachMemory(db, view, queue.splice(0))) {
      if (nodes.length === MAX_NODES || entries > MAX_ENTRIES) return { nodes, truncated: true };
      const node = await toNode(db, view, stored);
      nodes.push(node);
      entries += node.inputs.length + node.sources.length;
      for (const input of node.inputs) {
        if (input.kind !== "memory" || queued.has(input.id)) continue;
        queued.add(input.id);
        queue.push(input.id);
      }
    }
  }
  return { nodes, truncated: false };
}

/** Yields the memories that exist, hidden or not, in the order of the ids. */
export async function* eachMemory(
  db: Knex,
  view: View,
  ids: readonly string[],
): AsyncGenerator<StoredMemory> {
  const all = { ...view, hiddenSources: [] };
  for (const some of chunks(ids.filter(isMemoryId), MEMORIES_PER_READ)) {
    const found = [...(await memoriesById(db, all, some)), ...(await relationshipsById(db, all, some))];
    yield* found.sort((a, b) => some.indexOf(a.id) - some.indexOf(b.id));
  }
}

export function summarize({ memory, authors }: StoredMemory, { trust }: View): MemorySummary {
  const { id, source, createdAt, record, suspect, supersededBy } = memory;
  const hidden = authors.every((author) => isHiddenBy(trust.distrusted, author));
  return create(MemorySummarySchema, {
    ...{ id, source, createdAt, hidden },
    kind: record?.kind.case ?? "",
    content: record ? clip(mainText(record), SUMMARY_LENGTH) : "",
    suspect: suspect && !hidden,
    superseded: supersededBy.length > 0,
  });
}

async function toNode(db: Knex, view: View, stored: StoredMemory): Promise<LineageNode> {
  const { authors, memory } = stored;
  const { derivedFrom = [], supersedes = [] } = memory.record ?? {};
  const known = await readAuthorships(db, view.stack, [...derivedFrom, ...supersedes]);
  const named = (relation: string, ids: readonly string[]): object[] =>
    Array.from(new Set(ids), (id) => ({
      relation,
      kind: "memory",
      id: clip(id, MAX_ID_LENGTH),
      source: known.get(id)?.[0]?.source ?? "",
    }));
  const readSets = [
    ...(
      await readSetsById(
        db,
        view.stack,
        authors.flatMap(({ readSet }) => readSet ?? []),
      )
    ).values(),
  ];
  const read = new Map(
    readSets.flatMap(({ items }) => items).map((item) => [item.id, { relation: "read", ...item }]),
  );
  const sources = EFFECTS.flatMap((effect) =>
    Array.from(new Set(authors.flatMap(({ lineage }) => lineage[effect])), (source) => ({
      source,
      effect,
      distrusted: view.trust.distrusted.includes(source),
    })),
  );
  return create(LineageNodeSchema, {
    memory: summarize(stored, view),
    inputs: [...named("derived_from", derivedFrom), ...named("supersedes", supersedes), ...read.values()],
    partial: readSets.some(({ partial }) => partial),
    sources,
  });
}

/** The cut must not split a surrogate pair. */
function clip(text: string, length: number): string {
  return text.slice(0, length).replace(/\p{Surrogate}$/u, "");
}
