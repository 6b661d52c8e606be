import { durationMs } from "./formats.js";

const KIB = 1024;
const MIB = 1024 * KIB;

interface Limit {
  /** A text for a duration, a number for anything else. */
  readonly default: number | string;
  readonly minimum?: number;
  readonly maximum?: number;
}

const LIMITS = {
  // A payload is one string, and V8's strings end at 512 MiB.
  maxPayloadBytes: { default: 16 * MIB, maximum: 256 * MIB },
  // Validation recurses, and must fit the stack.
  maxJsonDepth: { default: 128, maximum: 1000 },
  callTimeoutMs: { default: "300s" },
  // A document's size is a uint32.
  maxImportBytes: { default: 128 * MIB, maximum: 2048 * MIB },
  maxOpenCalls: { default: 256 },
  maxWaitingCalls: { default: 4096 },
  maxWaitingBytes: { default: 256 * MIB },
  /**
   * This and the next are for each principal. This one is higher than the number of calls that one plugin
   * can be sent.
   */
  maxOpenRequests: { default: 8192 },
  maxOpenRequestBytes: { default: 512 * MIB },
  maxInFlightBytes: { default: 1024 * MIB },
  // One owner may hold half of the threads.
  maxWorkers: { default: 4, minimum: 2, maximum: 256 },
  /** This is CPU time, for a task on little text. */
  workerTimeoutMs: { default: "500ms" },
  // A thread's own code takes some of its heap.
  maxWorkerHeapBytes: { default: 512 * MIB, minimum: 64 * MIB },
  maxCallDepth: { default: 16 },
  approvalTimeoutMs: { default: "24h" },
  maxRunningOperations: { default: 32 },
  /** This and the next are for each owner. */
  maxQueuedOperations: { default: 10_000 },
  maxQueuedBytes: { default: 256 * MIB },
  maxOperationHistory: { default: 10_000 },
  maxOperationHistoryBytes: { default: 1024 * MIB },
  /** This and the next are for what one source wrote about one relationship, or one entity in one domain. */
  maxRelationshipHistoryBytes: { default: MIB },
  maxTrustHistoryBytes: { default: MIB },
  /** How long what a principal read outside any call counts towards the lineage of what it writes. */
  lineageWindowMs: { default: "1h" },
  /** How long one read for a caller may hold a connection to the database. */
  readTimeoutMs: { default: "30s" },
  /** This is for each client over HTTP. */
  maxMcpSessions: { default: 256 },
  mcpSessionTimeoutMs: { default: "24h" },
  /** This and the next are for --listen. */
  maxConnections: { default: 512 },
  authenticationTimeoutMs: { default: "10s" },
  /** How long a token is trusted while the database cannot confirm it. */
  tokenCacheTimeoutMs: { default: "60s" },
  startTimeoutMs: { default: "30s" },
  buildTimeoutMs: { default: "15m" },
  /** For a plugin's archive, as it is downloaded and as it is unpacked. */
  maxPackageBytes: { default: 256 * MIB },
  /** For a plugin that starts on demand, and has no timeout of its own. */
  idleTimeoutMs: { default: "5m" },
  drainTimeoutMs: { default: "10s" },
  deactivateTimeoutMs: { default: "10s" },
  /** From SIGTERM to SIGKILL. */
  killTimeoutMs: { default: "3s" },
  healthIntervalMs: { default: "10s" },
  cancelTimeoutMs: { default: "30s" },
  /** For OnStatus, OnLoad, and the health check that `status` makes. */
  hookTimeoutMs: { default: "2s" },
  maxAuditDays: { default: 365, maximum: 36_500 },
  /** This and the next are for each kind of record. */
  maxAuditRecords: { default: 100_000 },
  maxAuditBytes: { default: 128 * MIB },
  maxEventAgeMs: { default: "7d" },
  maxEventBytes: { default: 256 * MIB },
  /** This and the next are for the runs that follow from one first event, time or delivery. */
  maxTriggerDepth: { default: 8 },
  maxTriggerRuns: { default: 100 },
  maxLogLineBytes: { default: 16 * KIB },
  maxLogFileBytes: { default: 8 * MIB },
} satisfies Record<string, Limit>;

export type Limits = { readonly [Name in keyof typeof LIMITS]: number };

/** The `limits` section of config.yaml. */
export type LimitsSection = Readonly<Record<string, number | string>>;

export const LIMITS_SCHEMA = {
  type: "object",
  additionalProperties: false,
  properties: Object.fromEntries(
    Object.entries<Limit>(LIMITS).map(([name, limit]) => [
      keyOf(name),
      typeof limit.default === "string"
        ? { type: "string", format: "duration" }
        : // A queue may have a length of zero, but no other limit works at zero.
          {
            type: "integer",
            minimum: limit.minimum ?? (name.startsWith("maxWaiting") ? 0 : 1),
            maximum: limit.maximum ?? Number.MAX_SAFE_INTEGER,
          },
    ]),
  ),
};

/** The limits that a checked section sets, and the defaults for the rest. */
export function resolveLimits(section: LimitsSection = {}): Limits {
  const entries = Object.entries<Limit>(LIMITS).map(([name, limit]) => {
    const value = section[keyOf(name)] ?? limit.default;
    return [name, typeof value === "string" ? durationMs(value) : value];
  });
  return Object.fromEntries(entries);
}

function keyOf(name: string): string {
  return name.replace(/Ms$/, "").replace(/[A-Z]/g, "_$&").toLowerCase();
}
