import { Code, messageOf, TenonError } from "#sdk/errors";

/** What a fault or a cancel may do to a call. Only a call to a plugin has this excuse. */
const EXCUSED = [Code.Unavailable, Code.DeadlineExceeded];

interface Tally {
  sent: number;
  succeeded: number;
  cancelled: number;
  failed: number;
}

interface Job {
  readonly kind: string;
  /** Whether a fault could have touched it, asked once it has failed. */
  mayFail(): boolean;
  mayBeCancelled: boolean;
}

/** What was asked, what was answered, and what went wrong. */
export class Ledger {
  readonly tallies = new Map<string, Tally>();
  /** How often each thing went wrong. */
  readonly problems = new Map<string, number>();
  readonly open = new Set<Job>();
  /** The acknowledged writes: for each id, the text that it was given. */
  readonly memories = new Map<string, string>();
  readonly nodes = new Map<string, string>();
  slowestMs = 0;

  problem(what: string): void {
    this.problems.set(what, (this.problems.get(what) ?? 0) + 1);
  }

  async follow(job: Job, work: () => Promise<void>): Promise<void> {
    const tally = this.tallies.get(job.kind) ?? { sent: 0, succeeded: 0, cancelled: 0, failed: 0 };
    this.tallies.set(job.kind, tally);
    tally.sent += 1;
    this.open.add(job);
    const start = performance.now();
    try {
      await work();
      tally.succeeded += 1;
    } catch (thrown) {
      const { code } = TenonError.from(thrown);
      if (code === Code.Cancelled && job.mayBeCancelled) tally.cancelled += 1;
      else {
        tally.failed += 1;
        if (!EXCUSED.includes(code) || !job.mayFail())
          this.problem(`${job.kind} failed with ${Code[code]}: ${messageOf(thrown).slice(0, 200)}`);
      }
    }
    this.slowestMs = Math.max(this.slowestMs, performance.now() - start);
    this.open.delete(job);
  }
}
