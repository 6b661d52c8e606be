import type { Knex } from "knex";
import { v7 as timeOrderedId } from "uuid";
import type {
  ConfirmMemoriesRequest,
  ForgetMemoriesRequest,
  GetGoalsRequest,
  GetLineageRequest,
  GetMemoryRequest,
  GetRelationshipsRequest,
  ListMemoriesRequest,
  Memory,
  MemoryMatch,
  SearchMemoriesRequest,
  SetGoalStatusRequest,
  SettleDisputeRequest,
  WriteMemoriesRequest,
} from "#gen/memory";
import type { Limits } from "../../base/config/limits.js";
import { FairShare } from "../../base/fair-share.js";
import { type Caller, originOf } from "../../policy/access/caller.js";
import { MAX_READ_ITEMS } from "../../policy/access/read-set.js";
import type { Stacks } from "../../policy/stacks/stacks.js";
import type { Trust } from "../../policy/trust/trust.js";
import { type Origin, recordEvents } from "../../store/events.js";
import { groupBy } from "../../store/rows.js";
import { inStack } from "../../store/scopes.js";
import type { Store } from "../../store/store.js";
import { SLICE_LENGTH } from "../../store/terms/words.js";
import type { BatchWrite } from "../../store/writer.js";
import { occurrenceOf } from "../search/filter.js";
import { type QueryVectors, type Searcher, WITHOUT_MODEL } from "../search/query-vectors.js";
import { DEFAULT_RESULTS, Ranker } from "../search/ranker.js";
import { changeGoalStatus, confirm, forgetIds, forgetSource, ownSource, settle } from "./changes.js";
import {
  checkConfirm,
  checkForget,
  checkGoals,
  checkList,
  checkRecords,
  checkRelationships,
  checkSearch,
  checkSettle,
} from "./checks.js";
import { written } from "./events.js";
import { applyCorrections, type Linked, link, type Request } from "./links.js";
import { listPage, memoryById, type Page, readPage } from "./listing.js";
import { listGoals, readsIn, type StoredMemory, type View, viewOf } from "./memory-table.js";
import { fillDefaults } from "./records.js";
import { listRelationships } from "./relationships.js";
import { findMemories } from "./search.js";
import { type LineageGraph, traceLineage } from "./why.js";
import { analyse, isRelationship, type MemoryWrite, storeWrites } from "./write.js";

/** Storing and indexing one more record costs about as much as this much more text. */
const BYTES_PER_ROW = 256;

interface PendingWrite extends MemoryWrite, Request {
  readonly origin: Origin;
}

interface Written {
  readonly ids: string[];
  readonly warnings: string[];
}

interface Listed {
  readonly memories: Memory[];
  readonly nextPageToken: string;
}

/** Reads and writes memories for a caller. With no stack, nothing is written or found. */
export class Memories {
  readonly #store: Store;
  readonly #stacks: Stacks;
  readonly #trust: Trust;
  readonly #ranker: Ranker;
  readonly #vectors: QueryVectors;
  readonly #analyses = new FairShare({ capacity: 4, maxPerOwner: 1 });
  readonly #storeWrites: BatchWrite<PendingWrite, Written>;

  constructor(
    store: Store,
    stacks: Stacks,
    trust: Trust,
    limits: Limits,
    vectors: QueryVectors = WITHOUT_MODEL,
  ) {
    this.#store = store;
    this.#stacks = stacks;
    this.#trust = trust;
    this.#ranker = new Ranker(store, trust);
    this.#vectors = vectors;
    this.#storeWrites = (db, writes) => this.#commit(db, writes, limits.maxRelationshipHistoryBytes);
  }

  async #commit(db: Knex, writes: PendingWrite[], maxHistoryBytes: number): Promise<Written[]> {
    const trust = this.#trust.snapshot();
    const links = new Map<PendingWrite, Linked>();
    for (const [stack, group] of groupBy(writes, (write) => write.stack)) {
      const linked = await link(db, viewOf(stack, trust), group);
      for (const [index, write] of group.entries()) links.set(write, linked[index] as Linked);
    }
    const linked = writes.map((write) => ({ ...write, ...(links.get(write) as Linked) }));
    const ids = await storeWrites(db, this.#store.textIndex, linked, maxHistoryBytes);
    for (const write of linked) await applyCorrections(db, viewOf(write.stack, trust), write);
    const events = writes.flatMap(({ origin, stack, entries }, write) =>
      entries.map(({ record }, entry) => written(origin, stack, ids[write]?.[entry] ?? "", record.kind.case)),
    );
    await recordEvents(db, events);
    return linked.map(({ warnings }, write) => ({ ids: ids[write] ?? [], warnings }));
  }

  /** Stores all of the records or none, and returns their ids once they are on disk. */
  async write(caller: Caller, { records, stackId }: WriteMemoriesRequest): Promise<Written> {
    this.#trust.requireWriter(caller.principal);
    const bytes = checkRecords(records) + records.length * BYTES_PER_ROW;
    const stack = this.#stacks.resolve(caller, stackId);
    if (stack === undefined || records.length === 0) return { ids: [], warnings: [] };
    const source = caller.principal.id;
    const createdAtMs = Date.now();
    const entries = records.map((record) => ({ id: timeOrderedId(), source, createdAtMs, record }));
    // A relationship gets its defaults when it is read, or they would overwrite earlier values.
    for (const entry of entries) if (!isRelationship(entry)) fillDefaults(entry.record);
    const given = await this.#trust.reads.givenTo(caller, MAX_READ_ITEMS);
    // Each analysis takes a slice of every turn of the event loop, so only a few long ones run at once.
    const documents = await (bytes > SLICE_LENGTH
      ? this.#analyses.run(source, () => analyse(entries))
      : analyse(entries));
    const write = this.#store.writeBatched(
      this.#storeWrites,
      { stack, entries, documents, given, origin: originOf(caller) },
      { ...inStack(stack), owner: source, bytes },
    );
    return this.#stacks.explainLoss(stack, write);
  }

  /** Returns the best matches first. */
  async search(caller: Searcher, request: SearchMemoriesRequest): Promise<MemoryMatch[]> {
    const { query, recordTypes, context, limit = DEFAULT_RESULTS } = request;
    checkSearch(request);
    const occurrence = occurrenceOf(request);
    const view = this.#view(caller, request.stackId);
    if (!view || limit === 0) return [];
    const kinds = [...new Set(recordTypes)];
    const vector = await this.#vectors.tryEmbed(caller, query);
    const { matches, shown } = await findMemories(this.#store, this.#ranker, view, {
      text: query,
      vector,
      kinds,
      context,
      ...occurrence,
      limit,
      requester: caller,
    });
    await this.#trust.reads.note(caller, readsIn(shown));
    return matches;
  }

  async get(
    caller: Caller,
    { id, stackId, includeDistrusted }: GetMemoryRequest,
  ): Promise<Memory | undefined> {
    const hiddenSources = this.#trust.hiddenFrom(caller.principal, includeDistrusted);
    const view = this.#view(caller, stackId, hiddenSources);
    return this.#giveOne(caller, view && (await this.#store.read((db) => memoryById(db, view, id), caller)));
  }

  async list(caller: Searcher, request: ListMemoriesRequest): Promise<Listed> {
    const { principal } = caller;
    checkList(request);
    const filter = { ...request, ...occurrenceOf(request) };
    const hiddenSources = this.#trust
      .hiddenFrom(principal, request.includeDistrusted)
      .filter((source) => principal.kind !== "operator" || source !== request.source);
    const view = this.#view(caller, request.stackId, hiddenSources);
    return this.#givePage(caller, await listPage({ store: this.#store, view, requester: caller }, filter));
  }

  async setGoalStatus(
    caller: Caller,
    { id, status, stackId }: SetGoalStatusRequest,
  ): Promise<Memory | undefined> {
    this.#trust.requireWriter(caller.principal);
    checkGoals({ status });
    const view = this.#view(caller, stackId);
    return this.#giveOne(caller, view && (await changeGoalStatus(this.#store, caller, view, { id, status })));
  }

  /** Returns the corrected memory as it is afterwards. */
  async settle(caller: Caller, request: SettleDisputeRequest): Promise<Memory | undefined> {
    this.#trust.requireWriter(caller.principal);
    checkSettle(request);
    const view = this.#view(caller, request.stackId);
    return this.#giveOne(caller, view && (await settle(this.#store, caller, view, request)));
  }

  /** Returns how many memories were confirmed. */
  async confirm(caller: Caller, request: ConfirmMemoriesRequest): Promise<number> {
    checkConfirm(request);
    const view = this.#view(caller, request.stackId);
    return view ? confirm(this.#store, view, request.ids) : 0;
  }

  async lineage(caller: Searcher, { id, stackId }: GetLineageRequest): Promise<LineageGraph> {
    const view = this.#view(caller, stackId, []);
    return view
      ? this.#store.read((db) => traceLineage(db, view, id), caller)
      : { nodes: [], truncated: false };
  }

  /** Returns how many memories were forgotten. */
  async forget(caller: Caller, request: ForgetMemoriesRequest): Promise<number> {
    const { principal } = caller;
    const { ids } = request;
    // Otherwise a distrusted source could destroy the evidence against it.
    this.#trust.requireWriter(principal);
    const selectsNothing = ids.length === 0 && request.source === undefined;
    checkForget(request, { ids: selectsNothing && "must not be empty without a source" });
    const source = ownSource(principal, request.source);
    const stack = this.#stacks.resolve(caller, request.stackId);
    if (stack === undefined) return 0;
    if (ids.length === 0 && source !== undefined) return forgetSource(this.#store, caller, stack, source);
    return forgetIds(this.#store, caller, { stack, ids, source });
  }

  async relationships(caller: Caller, request: GetRelationshipsRequest): Promise<Listed> {
    const { entityId, entityType, minTrust = 0 } = request;
    checkRelationships(request);
    const view = this.#view(caller, request.stackId);
    const wanted = ({ record }: Memory): boolean =>
      record?.kind.case === "relationship" &&
      (record.kind.value.trustLevel ?? 0) >= minTrust &&
      (entityType === undefined || record.kind.value.entityType === entityType);
    const page = await readPage(
      { store: this.#store, view, requester: caller },
      request,
      async (db, view, slice) => ({
        relationships: await listRelationships(db, view, { entity: entityId }, slice),
      }),
      wanted,
    );
    return this.#givePage(caller, page);
  }

  async goals(caller: Caller, request: GetGoalsRequest): Promise<Listed> {
    checkGoals(request);
    const view = this.#view(caller, request.stackId);
    const page = await readPage(
      { store: this.#store, view, requester: caller },
      request,
      async (db, view, slice) => ({
        memories: await listGoals(db, view, request, slice),
      }),
    );
    return this.#givePage(caller, page);
  }

  /** A memory that leaves for a caller counts towards the lineage of what that one writes next. */
  async #giveOne(caller: Caller, stored: StoredMemory | undefined): Promise<Memory | undefined> {
    await this.#trust.reads.note(caller, stored && readsIn([stored]));
    return stored?.memory;
  }

  async #givePage(caller: Caller, { memories, nextPageToken }: Page): Promise<Listed> {
    await this.#trust.reads.note(caller, readsIn(memories));
    return { memories: memories.map(({ memory }) => memory), nextPageToken };
  }

  #view(
    caller: Caller,
    named: string | undefined,
    hiddenSources: readonly string[] = this.#trust.distrustedSources(),
  ): View | undefined {
    const stack = this.#stacks.resolve(caller, named);
    return stack === undefined ? undefined : viewOf(stack, this.#trust.snapshot(), hiddenSources);
  }
}
