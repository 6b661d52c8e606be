import type { Knex } from "knex";
import type { JoinFleet } from "./fleet.js";
import type { Notices } from "./notices.js";
import type { TextIndex } from "./text-index.js";
import type { VectorIndex } from "./vector-index.js";

export type Work<Result> = (db: Knex) => Promise<Result>;

/** One connection that only reads. */
export interface Connection {
  readonly db: Knex;
  /** Makes the running statement fail, if there is one. Once this settles, it affects no later statement. */
  interrupt(): Promise<void>;
}

export interface DatabaseSize {
  readonly bytes: number;
  /** Undefined where the database does not tell. */
  readonly freeBytes: number | undefined;
  /** Each with its indexes. */
  readonly tables: readonly { readonly name: string; readonly bytes: number }[];
}

/** What a Store needs from one kind of database; see Store for each member. Its failures are TenonErrors. */
export interface Engine {
  readonly name: string;
  readonly textIndex: TextIndex;
  readonly vectorIndex: VectorIndex;
  readonly notices: Notices;
  readonly joinFleet?: JoinFleet;
  warnings(): Promise<string[]>;
  /** At least two. Use them within `guard`. */
  readonly readers: readonly Connection[];
  /** Turns the driver's failures into TenonErrors. */
  guard<Result>(task: () => Promise<Result>): Promise<Result>;
  measure(db: Knex): Promise<DatabaseSize>;
  snapshot<Result>(work: Work<Result>): Promise<Result>;
  copyTo(file: string): Promise<void>;
  /** Whether transactions with no scope in common may run at once. Otherwise there is one at a time. */
  readonly locksByScope: boolean;
  /** Commits durably, or rolls back. */
  transact<Result>(work: Work<Result>, scopes?: readonly string[]): Promise<Result>;
  close(): Promise<void>;
}
