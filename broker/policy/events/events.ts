import { create } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { type EmitEventRequest, type Event, EventSchema, type ReadEventsRequest } from "#gen/events";
import type { Limits } from "../../base/config/limits.js";
import { brokerError } from "../../base/errors.js";
import { matchesPattern } from "../../base/names.js";
import { fieldChecker, range } from "../../base/schemas/fields.js";
import { ANY_OBJECT, CHECK_JSON, describeViolations } from "../../base/schemas/schema.js";
import type { WorkerPool } from "../../base/workers/pool.js";
import {
  EVENTS_REACHED,
  lastSequence,
  readEvents,
  recordEvents,
  type StoredEvent,
} from "../../store/events.js";
import { inStack } from "../../store/scopes.js";
import { readSetting } from "../../store/settings.js";
import type { Store } from "../../store/store.js";
import { type Caller, originOf } from "../access/caller.js";
import { joinReads } from "../access/read-set.js";
import type { Admission } from "../admission.js";
import type { Stacks } from "../stacks/stacks.js";
import type { Trust } from "../trust/trust.js";
import type { EventFeed } from "./feed.js";
import { isHidden, mayRead, readsIn } from "./visibility.js";

interface EventsDeps {
  readonly store: Store;
  readonly stacks: Stacks;
  readonly trust: Trust;
  readonly admission: Admission;
  readonly feed: EventFeed;
  readonly workers: WorkerPool;
  readonly limits: Limits;
}

interface Batch {
  readonly events: Event[];
  readonly cursor: string;
  readonly missed: boolean;
}

/** With one more event after this much, a batch still fits the 4 MiB that gRPC clients take. */
const BATCH_LENGTH = 256 * 1024;

const checkRead = fieldChecker<ReadEventsRequest>({
  after: { pattern: "^\\d{1,15}$", message: "is not the cursor of an event" },
  last: range(0, 10_000),
  types: {
    maxItems: 64,
    items: { pattern: "^[\\w.:/*-]{1,256}$", message: "is not a pattern such as node.*" },
  },
});
const checkEmit = fieldChecker<EmitEventRequest>({
  name: { pattern: "^[\\w.-]{1,128}$", message: "must be 1 to 128 of A-Z, a-z, 0-9, _, . and -" },
  dataJson: { maxBytes: 64 * 1024 },
});

/** The log of events, as each caller may read it and add to it. */
export class Events {
  readonly #deps: EventsDeps;

  constructor(deps: EventsDeps) {
    this.#deps = deps;
  }

  async *read(caller: Caller, request: ReadEventsRequest, signal: AbortSignal): AsyncGenerator<Batch> {
    const { store, stacks, trust, admission, feed } = this.#deps;
    const { after, last, follow, stackId } = request;
    checkRead(request, { last: after !== undefined && last > 0 && "cannot be given with after" });
    if (stackId) stacks.resolve(caller, stackId);
    const end = await store.read(lastSequence, caller);
    let cursor = after === undefined ? await this.#before(caller, request, end, signal) : Number(after);
    // Such a cursor is from another database, or from before this one was restored.
    let missed =
      cursor > end && cursor > Number((await store.read((db) => readSetting(db, EVENTS_REACHED))) ?? 0);
    cursor = Math.min(cursor, end);
    for (let isFirst = true; ; isFirst = false) {
      signal.throwIfAborted();
      // A stream lasts, and the trust in its reader may have ended meanwhile.
      admission.admit({ caller, needs: "anyone", rate: "free" });
      const page = await feed.page(cursor, this.#filter(caller, request), caller);
      await trust.reads.note(caller, joinReads(page.events.map(readsIn)));
      const isAtEnd = page.cursor === cursor || page.cursor >= end;
      // "0" asks for the oldest event that is kept.
      missed ||= page.missed && !(isFirst && cursor === 0);
      if (isFirst || missed || page.cursor > cursor) yield* batchesOf(page.events, page.cursor, missed);
      if (isAtEnd && !follow) return;
      if (page.cursor === cursor) await feed.grownPast(cursor, signal);
      [cursor, missed] = [page.cursor, false];
    }
  }

  async emit(caller: Caller, request: EmitEventRequest): Promise<{ type: string; cursor: string }> {
    const { store, stacks, trust, workers, limits } = this.#deps;
    const { id } = caller.principal;
    trust.requireWriter(caller.principal);
    checkEmit(request);
    const data = request.dataJson || "{}";
    const check = { schema: ANY_OBJECT, json: data, maxDepth: limits.maxJsonDepth, fillDefaults: false };
    const violations = await workers.run(CHECK_JSON, check, { owner: id });
    if (Array.isArray(violations))
      throw brokerError("INVALID_JSON", `Bad data for an event: ${describeViolations(violations)}`, {
        violations,
      });
    const stack = stacks.resolve(caller, request.stackId) ?? null;
    const event = { type: `${id}/${request.name}`, origin: originOf(caller), stack, data };
    const sequence = await store.write(
      async (db) => {
        await recordEvents(db, [event]);
        // Other scopes may be adding events too.
        const own = db("events").where({ type: event.type, stack }).orderBy("sequence", "desc");
        return (await own.first("sequence")).sequence;
      },
      { ...(stack === null ? undefined : inStack(stack)), owner: id, bytes: data.length },
    );
    return { type: event.type, cursor: String(sequence) };
  }

  /** The cursor after which come the reader's last events. */
  async #before(
    caller: Caller,
    request: ReadEventsRequest,
    end: number,
    signal: AbortSignal,
  ): Promise<number> {
    let cursor = end;
    for (let left = request.last; left > 0; ) {
      signal.throwIfAborted();
      const wanted = this.#filter(caller, request);
      const earlier = await this.#deps.store.read((db) => readEvents(db, "<", cursor + 1), caller);
      if (earlier.length === 0) break;
      for (const event of earlier) {
        cursor = event.sequence - 1;
        if (wanted(event) && --left === 0) break;
      }
    }
    return cursor;
  }

  /** It holds for as long as trust and the active stack stay as they are. */
  #filter(
    caller: Caller,
    { types, stackId, includeDistrusted }: ReadEventsRequest,
  ): (event: StoredEvent) => boolean {
    const { stacks, trust } = this.#deps;
    const hiddenSources = trust.hiddenFrom(caller.principal, includeDistrusted);
    return (event) =>
      (!stackId || event.stack === stackId) &&
      (types.length === 0 || types.some((pattern) => matchesPattern(pattern, event.type))) &&
      (event.stack === null || stacks.mayUse(caller, event.stack)) &&
      mayRead(caller, event) &&
      !isHidden(event, hiddenSources);
  }
}

function* batchesOf(stored: readonly StoredEvent[], end: number, missedBefore: boolean): Generator<Batch> {
  let [events, length, missed] = [[] as Event[], 0, missedBefore];
  for (const { sequence, type, origin, stack, createdAtMs, dataJson } of stored) {
    if (length > BATCH_LENGTH) {
      yield { events, cursor: events.at(-1)?.cursor ?? "", missed };
      [events, length, missed] = [[], 0, false];
    }
    const time = timestampFromMs(createdAtMs);
    events.push(
      create(EventSchema, {
        cursor: String(sequence),
        type,
        source: origin.source,
        stackId: stack ?? undefined,
        time,
        dataJson,
      }),
    );
    length += dataJson.length;
  }
  yield { events, cursor: String(end), missed };
}
