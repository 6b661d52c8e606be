import type { Logger } from "pino";
import type { Config } from "../../base/config/config.js";
import type { Limits } from "../../base/config/limits.js";
import type { Home } from "../../base/home/home.js";
import type { Listeners } from "../../base/listeners.js";
import type { MemoryBudget } from "../../base/memory-budget.js";
import type { TlsIdentity } from "../../base/network/endpoint.js";
import type { Tracing } from "../../base/tracing.js";
import type { WorkerPool } from "../../base/workers/pool.js";
import type { Defer } from "../cleanups.js";

/** What every part of the daemon is built on. */
export interface Base {
  readonly home: Home;
  readonly config: Config;
  readonly limits: Limits;
  readonly budget: MemoryBudget;
  readonly log: Logger;
  readonly workers: WorkerPool;
  readonly tracing: Tracing | undefined;
  /** Tells the listeners of a new certificate. */
  readonly renewals: Listeners<TlsIdentity>;
  /** Notes what to undo at shutdown, which happens last first. */
  readonly defer: Defer;
}
