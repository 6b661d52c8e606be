import type { Logger } from "pino";

/** A turn in the line that all brokers take from. */
export interface Job {
  readonly id: string;
  readonly kind: string;
  /** What a broker needs to run it. */
  readonly route: string;
  readonly priority: number;
  /** These two are in epoch milliseconds. */
  readonly queuedAt: number;
  readonly dueAt: number;
}

export interface JobTaker {
  /** The kinds and routes that this broker would not start now. */
  unwanted(): string[];
  /** The job has left the line. */
  take(job: Job): void;
}

/** This broker's place among those that share a database. */
export interface Fleet {
  /** New at each start. */
  readonly brokerId: number;
  /** Nothing while the database is only just back, since the others may not have reconnected yet. */
  liveBrokers(): Promise<Set<number> | undefined>;
  /** Each replaces the job of its id. */
  addJobs(jobs: readonly Job[]): Promise<void>;
  removeJobs(ids: readonly string[]): Promise<void>;
  /** Clears away the jobs that a broker died on, and gives the queued operations that have none. */
  findUnlisted(): Promise<string[]>;
  /** A failure of the database ends the taking, until this is called again. */
  startTaking(taker: JobTaker): void;
  /** Says that less is unwanted than before. */
  lookAgain(): void;
  stopTaking(): Promise<void>;
  leave(): Promise<void>;
}

export type JoinFleet = (log: Logger) => Promise<Fleet>;
