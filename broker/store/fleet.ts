import type { Logger } from "pino";

/** An entry in the queue that all brokers take from. */
export interface Job {
  readonly id: string;
  readonly kind: string;
  /** What a broker needs to run it. */
  readonly route: string;
  readonly owner: string;
  readonly priority: number;
  readonly inputBytes: number;
  /** How many calls and operations led to it. */
  readonly depth: number;
  /** Set if it may have caused the last crashes. Jobs that share the name run one at a time. */
  readonly quarantine: string | null;
  /** These two are in epoch milliseconds. */
  readonly queuedAt: number;
  readonly dueAt: number;
}

export interface JobTaker {
  /** The kinds and routes that this broker would not start now. */
  unwanted(): string[];
  /** The owners that have had their share of a kind. Their jobs are taken only when no other is due. */
  wellServed(): Pick<Job, "kind" | "owner">[];
  /** Receives a job, which is then no longer in the queue. */
  take(job: Job): void;
}

/** This broker's membership of the group that shares a database, and their queue. */
export interface Fleet {
  /** New at each start. */
  readonly brokerId: number;
  /** Undefined just after an outage, when the other brokers may not have reconnected yet. */
  liveBrokers(): Promise<Set<number> | undefined>;
  /** Each replaces the job of its id. */
  addJobs(jobs: readonly Job[]): Promise<void>;
  removeJobs(ids: readonly string[]): Promise<void>;
  /** Clears away the jobs that a broker died on, and gives the queued operations that have none. */
  findUnlisted(): Promise<string[]>;
  /** Starts to poll the queue. A database error stops the polling until this is called again. */
  startTaking(taker: JobTaker): void;
  /** Polls the queue at once. Call it when `unwanted` has become shorter. */
  lookAgain(): void;
  stopTaking(): Promise<void>;
  leave(): Promise<void>;
}

export type JoinFleet = (log: Logger) => Promise<Fleet>;
