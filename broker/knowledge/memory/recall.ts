// Reads memories as search and working memory show them: each with its identical copies and its disputes.
import type { Knex } from "knex";
import type { Occurrence } from "../../store/document-filter.js";
import { groupBy } from "../../store/rows.js";
import { currentRows, memoriesById, occurringIn, type StoredMemory, type View } from "./memory-table.js";

/** So many of a memory's disputes are shown beside it. */
const MAX_CORRECTIONS = 3;

export interface Copy {
  readonly id: string;
  readonly source: string;
}

export interface Recalled extends StoredMemory {
  /** The identical memories that are current, itself included, the newest first. */
  readonly copies: readonly Copy[];
  readonly corrections: readonly StoredMemory[];
}

/** Only copies within `occurrence` count. */
export async function recall(
  db: Knex,
  view: View,
  memories: readonly StoredMemory[],
  occurrence: Occurrence = {},
): Promise<Recalled[]> {
  const digests = [...new Set(memories.flatMap(({ sharedDigest }) => sharedDigest ?? []))];
  const rows: (Copy & { digest: string })[] =
    digests.length === 0
      ? []
      : await occurringIn(currentRows(db, view), occurrence)
          .whereIn("digest", digests)
          .select("id", "source", "digest");
  const copies = groupBy(
    rows.sort((a, b) => (a.id < b.id ? 1 : -1)),
    ({ digest }) => digest,
  );
  const shownIds = ({ memory }: StoredMemory): string[] => memory.disputedBy.slice(0, MAX_CORRECTIONS);
  const disputes = await memoriesById(db, view, [...new Set(memories.flatMap(shownIds))]);
  const corrections = new Map(disputes.map((it) => [it.id, it]));
  return memories.map((stored) => ({
    ...stored,
    copies: copies.get(stored.sharedDigest ?? "") ?? [{ id: stored.id, source: stored.memory.source }],
    corrections: shownIds(stored).flatMap((id) => corrections.get(id) ?? []),
  }));
}
