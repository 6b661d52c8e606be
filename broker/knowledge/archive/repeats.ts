import { createHash } from "node:crypto";
import type { Knex } from "knex";
import { groupBy } from "../../store/rows.js";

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
export class Repeats {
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
