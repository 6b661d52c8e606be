// Ties the memories of a request to what they are derived from, what they correct and what their writer had read.
import { setImmediate } from "node:timers/promises";
import type { Knex } from "knex";
import type { Reads } from "../../policy/access/read-set.js";
import type { Settlement } from "../../store/lineage/conditions.js";
import {
  type Authorships,
  isHiddenBy,
  isMemoryId,
  readAuthorships,
} from "../../store/lineage/inheritance.js";
import { combine } from "../../store/lineage/lineage.js";
import { chunks, groupBy } from "../../store/rows.js";
import { openDisputes, resolveCorrections } from "./corrections.js";
import type { NewMemory, View } from "./memory-table.js";
import { Parents } from "./parents.js";
import { type StoredReads, toStoredReads } from "./read-sets.js";

/** One request's corrections reach so many identical copies of the memories that they name. */
const MAX_COPIES = 10_000;
const MAX_WARNINGS = 20;
const MAX_QUOTED_LENGTH = 64;
/** How long linking may hold the event loop before it gives way. */
const TURN_MS = 10;

export interface Request {
  /** They have one source. */
  readonly entries: readonly NewMemory[];
  readonly given: Reads | undefined;
}

export interface Linked {
  readonly entries: NewMemory[];
  readonly warnings: string[];
}

/** For the requests of one commit to one stack, which share their lookups. */
export async function link(db: Knex, view: View, requests: readonly Request[]): Promise<Linked[]> {
  const { distrusted } = view.trust;
  const named = requests.flatMap(({ entries }) =>
    entries.flatMap(({ record }) => [...record.derivedFrom, ...record.supersedes]),
  );
  const known = await readAuthorships(db, view.stack, named);
  const linked: Linked[] = [];
  let turnEndsAtMs = performance.now() + TURN_MS;
  for (const { entries, given } of requests) {
    const warnings = new Warnings();
    const reads = readsToStore(given, entries[0]?.source);
    const copies = await copiesToCorrect(db, view.stack, entries, warnings);
    const parents = new Parents(known, distrusted);
    const read = { marks: given?.sources ?? [] };
    const underived = combine(entries[0]?.source ?? "", [read]);
    const withLinks: NewMemory[] = [];
    for (const [index, entry] of entries.entries()) {
      if (performance.now() > turnEndsAtMs) {
        await setImmediate();
        turnEndsAtMs = performance.now() + TURN_MS;
      }
      const { id, source, createdAtMs, record } = entry;
      const lineage =
        record.derivedFrom.length > 0 ? combine(source, [parents.inheritedBy(entry), read]) : underived;
      warnOfIds(entry, index, known, warnings);
      if (isHiddenBy(distrusted, { source, lineage }))
        warnings.add(`/records/${index} is hidden, because it is derived from a hidden memory`);
      withLinks.push({ id, source, createdAtMs, record, lineage, reads, corrections: copies.get(id) });
    }
    linked.push({ entries: withLinks, warnings: warnings.list() });
  }
  return linked;
}

/** Call it once the memories are stored. It adds a warning for each correction that only disputes. */
export async function applyCorrections(db: Knex, view: View, { entries, warnings }: Linked): Promise<void> {
  const ids = entries.filter(({ record }) => record.supersedes.length > 0).map(({ id }) => id);
  if (ids.length === 0) return;
  await resolveCorrections(db, view.stack, ids);
  const disputed: { old_id: string; old_source: string }[] = await openDisputes(db, view)
    .whereIn("new_id", ids)
    .select("old_id", "old_source")
    .limit(MAX_WARNINGS);
  for (const { old_id, old_source } of disputed)
    warnings.push(
      `${old_id} stays, and is marked as disputed until its source, ${old_source}, or the operator settles it`,
    );
}

/** A plugin's own tool is where its write comes from, and not something that it was given. */
function readsToStore(given: Reads | undefined, writer: string | undefined): StoredReads | undefined {
  const items = given?.items.filter(({ kind, source }) => kind !== "tool" || source !== writer) ?? [];
  const partial = given?.isPartial ?? false;
  return items.length > 0 || partial ? toStoredReads({ items, partial }) : undefined;
}

function warnOfIds({ record }: NewMemory, index: number, known: Authorships, warnings: Warnings): void {
  const warn = (field: string, id: string, problem: string): void =>
    warnings.add(`/records/${index}/${field}: ${JSON.stringify(id.slice(0, MAX_QUOTED_LENGTH))} ${problem}`);
  const missing = "names no memory in this stack";
  for (const id of record.derivedFrom) if (!known.has(id)) warn("derived_from", id, missing);
  for (const id of record.supersedes) {
    const table = known.get(id)?.[0]?.table;
    if (table === undefined) warn("supersedes", id, missing);
    else if (table !== "memories")
      warn("supersedes", id, "is a relationship, which is changed by writing it again");
  }
}

/** A reader sees one of several identical memories. If its correction left the others, nothing would seem to change. */
async function copiesToCorrect(
  db: Knex,
  stack: string,
  entries: readonly NewMemory[],
  warnings: Warnings,
): Promise<Map<string, Record<string, Settlement>>> {
  const rows: { named: string; id: string }[] = [];
  for (const ids of chunks(
    [...new Set(entries.flatMap(({ record }) => record.supersedes))].filter(isMemoryId),
  )) {
    const found = await db
      .from(db.raw("memories as named cross join memories as twin"))
      .where("named.stack", stack)
      .whereIn("named.id", ids)
      .whereRaw("twin.stack = named.stack and twin.digest = named.digest and twin.id <> named.id")
      .select({ named: "named.id", id: "twin.id" })
      .limit(MAX_COPIES + 1 - rows.length);
    rows.push(...found);
  }
  const byNamed = groupBy(rows, ({ named }) => named);
  const copies = new Map<string, Record<string, Settlement>>();
  let room = MAX_COPIES;
  for (const { id, record } of entries) {
    const all = [...new Set(record.supersedes)].flatMap((named) => byNamed.get(named) ?? []);
    if (all.length > 0) copies.set(id, Object.fromEntries(all.slice(0, room).map((it) => [it.id, "open"])));
    room -= all.length;
    if (room >= 0) continue;
    warnings.add(`One request corrects ${MAX_COPIES} identical copies at most, and more are left`);
    break;
  }
  return copies;
}

class Warnings {
  readonly #kept: string[] = [];
  #more = 0;

  add(warning: string): void {
    if (this.#kept.length < MAX_WARNINGS) this.#kept.push(warning);
    else this.#more++;
  }

  list(): string[] {
    return this.#more > 0 ? [...this.#kept, `There are ${this.#more} more warnings`] : this.#kept;
  }
}
