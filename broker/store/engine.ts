import type { Knex } from "knex";
import type { JoinFleet } from "./fleet.js";
import type { Notices } from "./notices.js";
import type { TextIndex } from "./text-index.js";
import type { VectorIndex } from "./vector-index.js";

export type Work<Result> = (db: Knex) => Promise<Result>;

/** What a Store needs from one kind of database; see Store for each member. Its failures are TenonErrors. */
export interface Engine {
  readonly name: string;
  readonly textIndex: TextIndex;
  readonly vectorIndex: VectorIndex;
  readonly notices: Notices;
  readonly joinFleet?: JoinFleet;
  warnings(): Promise<string[]>;
  read<Result>(work: Work<Result>): Promise<Result>;
  snapshot<Result>(work: Work<Result>): Promise<Result>;
  copyTo(file: string): Promise<void>;
  /** Commits durably, or rolls back. Called for one transaction at a time. */
  transact<Result>(work: Work<Result>): Promise<Result>;
  close(): Promise<void>;
}
