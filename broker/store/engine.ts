import type { Knex } from "knex";
import type { JoinFleet } from "./fleet.js";
import type { Notices } from "./notices.js";
import type { TextIndex } from "./text-index.js";
import type { VectorIndex } from "./vector-index.js";

export type Work<Result> = (db: Knex) => Promise<Result>;

/** All that differs between databases. Its failures are TenonErrors. */
export interface Engine {
  readonly textIndex: TextIndex;
  readonly vectorIndex: VectorIndex;
  readonly notices: Notices;
  readonly joinFleet?: JoinFleet;
  read<Result>(work: Work<Result>): Promise<Result>;
  snapshot<Result>(work: Work<Result>): Promise<Result>;
  copyTo(file: string): Promise<void>;
  /** Commits durably, or rolls back. Called for one transaction at a time. */
  transact<Result>(work: Work<Result>): Promise<Result>;
  close(): Promise<void>;
}
