import { randomUUID } from "node:crypto";
import type { Knex } from "knex";
import type { TenonError } from "#sdk/errors";
import { brokerError } from "../base/errors.js";
import type { Finding } from "../base/finding.js";
import type { DatabaseSize, Engine, Work } from "./engine.js";
import type { JoinFleet } from "./fleet.js";
import type { Notices } from "./notices.js";
import { isPostgresUrl } from "./postgres/url.js";
import { Readers, type Requester } from "./readers.js";
import { readSetting } from "./settings.js";
import type { TextIndex } from "./text-index.js";
import type { VectorIndex } from "./vector-index.js";
import { VectorSearch } from "./vector-search.js";
import type { BatchWrite, WriteCost } from "./writer.js";
import { Writers } from "./writers.js";

interface StoreOptions {
  /** How long a write waits for another process's lock. */
  lockWaitMs?: number;
  /** How long a read for a requester may run. It is asked at each read. */
  readonly readTimeoutMs?: number;
  /** Called with the error when the server becomes unreachable, and with undefined when it is back. */
  onOutage?(outage: TenonError | undefined): void;
}

export interface Store {
  /** Made with the database, and never changed. */
  readonly coreId: string;
  /** The file, or the URL without its password. */
  readonly name: string;
  readonly textIndex: TextIndex;
  readonly vectorIndex: VectorIndex;
  readonly vectorSearch: VectorSearch;
  readonly notices: Notices;
  /** Absent where a broker has the database to itself. */
  readonly joinFleet: JoinFleet | undefined;
  /** What the operator should fix in the database, such as a missing extension. */
  warnings(): Promise<string[]>;
  /**
   * Sees every write that was acknowledged, and waits for none. The work holds a connection, so it must not
   * start another read. For a requester it counts against that one's share, and may be stopped and run again.
   */
  read<Result>(work: Work<Result>, requester?: Requester): Promise<Result>;
  /** Takes long on a large SQLite file, and yields to other reads. */
  measure(signal: AbortSignal): Promise<DatabaseSize>;
  /** A long read, all of whose queries see the same moment. It holds up no other read or write. */
  snapshot<Result>(work: Work<Result>): Promise<Result>;
  /** Copies the database as it is at one moment into a new file, while writes go on. */
  copyTo(file: string): Promise<void>;
  /** All or nothing, and on disk once it resolves. The work may be rolled back and run again. */
  write<Result>(work: Work<Result>, cost?: WriteCost): Promise<Result>;
  /** Like `write`, but items that wait together share statements. Pass the same function each time. */
  writeBatched<Item, Result>(write: BatchWrite<Item, Result>, item: Item, cost?: WriteCost): Promise<Result>;
  /** Calls the listener after each commit of this process. Gives a function that stops it. */
  onCommit(listener: () => void): () => void;
  /** Finishes the writes that wait. */
  close(): Promise<void>;
}

/** Opens a SQLite file or a PostgreSQL URL, making or migrating its tables as needed. */
export async function openStore(location: string, options: StoreOptions = {}): Promise<Store> {
  const { lockWaitMs = 30_000, onOutage = () => {} } = options;
  const engine = isPostgresUrl(location)
    ? await (await import("./postgres/engine.js")).openPostgres(location, onOutage)
    : await (await import("./sqlite/engine.js")).openSqlite(location, lockWaitMs);
  try {
    return await storeOn(engine, new Writers(engine, lockWaitMs), options);
  } catch (error) {
    await engine.close();
    throw error;
  }
}

/** Checks a SQLite file or a PostgreSQL URL for `tenon doctor`, and changes nothing. */
export async function inspectDatabase(location: string): Promise<Finding[]> {
  return isPostgresUrl(location)
    ? (await import("./postgres/inspect.js")).inspectPostgres(location)
    : [await (await import("./sqlite/inspect.js")).inspectSqlite(location)];
}

async function storeOn(engine: Engine, writers: Writers, options: StoreOptions): Promise<Store> {
  const readers = new Readers(engine.readers);
  let closed: Promise<void> | undefined;
  const whileOpen = <Result>(run: () => Promise<Result>): Promise<Result> =>
    closed ? Promise.reject(brokerError("DATABASE_CLOSED", "The database is closed")) : run();
  const writeBatched: Store["writeBatched"] = (batchWrite, item, cost) =>
    whileOpen(() => writers.submit(batchWrite, item, cost));
  const write: Store["write"] = (work, cost) => writeBatched(async (db) => [await work(db)], undefined, cost);
  // A read that waited for its turn may find the database closed.
  const guarded =
    <Result>(work: Work<Result>): Work<Result> =>
    (db) =>
      whileOpen(() => engine.guard(async () => work(db)));
  const read: Store["read"] = (work, requester) =>
    requester
      ? readers.runFor(requester, guarded(work), options.readTimeoutMs ?? Infinity)
      : readers.run(guarded(work));
  return {
    coreId: (await read(readCoreId)) ?? (await write(makeCoreId)),
    name: engine.name,
    warnings: engine.warnings,
    joinFleet: engine.joinFleet,
    textIndex: engine.textIndex,
    vectorIndex: engine.vectorIndex,
    vectorSearch: new VectorSearch(engine.vectorIndex, read),
    notices: engine.notices,
    read,
    measure: (signal) =>
      readers.runFor({ principal: { id: "status" }, signal }, guarded(engine.measure), Infinity),
    snapshot: (work) => whileOpen(() => engine.snapshot(work)),
    copyTo: (file) => whileOpen(() => engine.copyTo(file)),
    write,
    writeBatched,
    onCommit: (listener) => writers.commits.add(listener),
    close: () => (closed ??= writers.finish().then(() => engine.close())),
  };
}

function readCoreId(db: Knex): Promise<string | undefined> {
  return readSetting(db, "core_id");
}

/** Of two processes that start together, the first one's id stands. */
async function makeCoreId(db: Knex): Promise<string> {
  const value = randomUUID();
  await db("settings").insert({ name: "core_id", value }).onConflict("name").ignore();
  return (await readCoreId(db)) ?? value;
}
