import type { Timestamp } from "@bufbuild/protobuf/wkt";
import type { Command } from "commander";
import {
  CallLogService,
  type CallRecord,
  CallRecordSchema,
  type CallRecords,
  type CallStats,
  GetCallStatsResponseSchema,
} from "#gen/calls";
import { parseCount, parseDurationMs, parsePrincipal, parseTime } from "../input/options.js";
import { usageError } from "../terminal/failure.js";
import { type JsonOption, jsonOption, printMessage, printMessages } from "../terminal/json.js";
import { type LogView, printLog } from "../terminal/log.js";
import { formatTime, note, oneLine, print, printTable } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";

interface CallsOptions extends JsonOption {
  readonly last?: number;
  readonly follow?: boolean;
  readonly since?: Timestamp;
  readonly until?: Timestamp;
  readonly tool?: string;
  readonly caller?: string;
  readonly outcome?: string;
}

interface StatsOptions extends CallsOptions {
  readonly bucket?: number;
}

const MINUTE_MS = 60_000;
const FAILURES = ["failed", "timeout", "cancelled", "refused"];

const VIEW: LogView<typeof CallRecordSchema> = {
  schema: CallRecordSchema,
  headings: ["ENDED", "CALLER", "TOOL", "TIME", "OUTCOME", "ID"],
  widths: [20, 20, 32, 10, 8],
  cellsOf: (call) => [
    formatTime(call.endedAt),
    call.caller,
    call.tool,
    timeOf(call),
    outcomeOf(call),
    call.id,
  ],
  whenEmpty: "There are no calls to show.",
};

export function addCommands(program: Command): void {
  const calls = clientCommand(program, "calls")
    .description("list the last tool calls, with caller, time taken and outcome")
    .option("-n, --last <count>", "how many of the last calls (default: 50)", parseCount)
    .option("-f, --follow", "go on printing calls as they end; with --json, one object to a line")
    .option("--since <time>", "from this time on: 2h (ago), 2030-01-31 or 2030-01-31T12:00Z", parseTime)
    .option("--until <time>", "before this time", parseTime)
    .option("--tool <pattern>", "only of these tools, such as 'crm.*'")
    .option("--caller <id>", "only by operator, client:NAME, plugin:NAME or trigger:NAME", parsePrincipal)
    .option("--outcome <outcome>", "only ok, failed, timeout, cancelled, refused or unfinished ones")
    .addOption(jsonOption())
    .action((options: CallsOptions, command: Command) => {
      const { last, follow, since, until, tool, caller, outcome } = options;
      const request = { last, follow, since, until, tool, caller, outcome };
      return withDaemon(command, (daemon) =>
        printLog(VIEW, callsIn(daemon.stub(CallLogService).readCallLog(request)), options),
      );
    });

  clientCommand(calls, "show")
    .description("show a call, the calls that it led to, and the memories that they wrote")
    .argument("<id>", "as `tenon calls` lists it")
    .addOption(jsonOption())
    .action(async (id: string, _, command: Command) => {
      const tree = await withDaemon(command, (daemon) => daemon.stub(CallLogService).getCall({ id }));
      const linesOf = (call: CallRecord): string[] => [
        oneLine(
          `${call.tool} by ${call.caller}: ${outcomeOf(call)} ${timeOf(call)} at ${formatTime(call.endedAt)} (${call.id})`,
        ),
        ...[
          ...detailsOf(call),
          ...tree.calls.filter(({ parentId }) => parentId === call.id).flatMap(linesOf),
        ].map((line) => `  ${line}`),
      ];
      if (command.optsWithGlobals().json) await printMessages(CallRecordSchema, tree.calls);
      else await print(tree.calls.slice(0, 1).flatMap(linesOf).join("\n"));
      if (tree.cutShort) note("It led to more calls than are shown.");
    });

  clientCommand(calls, "stats")
    .description("count the calls and their failures over time, with percentiles of the time taken")
    .option("--since <time>", "from this time on, in place of an hour before --until", parseTime)
    .option("--until <time>", "before this time, in place of now", parseTime)
    .option("--bucket <time>", "the length of each row, such as 5m or 1d", parseDurationMs)
    .addOption(jsonOption())
    .action((_, command: Command) => printStats(command, command.optsWithGlobals()));
}

async function printStats(command: Command, options: StatsOptions): Promise<void> {
  const { since, until, bucket = 0, json, last, follow, tool, caller, outcome } = options;
  if ([last, follow, tool, caller, outcome].some((given) => given !== undefined))
    throw usageError("`calls stats` counts every call, and takes only --since, --until, --bucket and --json");
  if (bucket % MINUTE_MS !== 0) throw usageError("Give --bucket in whole minutes, such as 5m or 1d");
  const stats = await withDaemon(command, (daemon) =>
    daemon.stub(CallLogService).getCallStats({ since, until, bucketMinutes: bucket / MINUTE_MS }),
  );
  if (stats.historyDisabled) note("Calls are not being counted, since history.enabled is false.");
  if (json) return printMessage(GetCallStatsResponseSchema, stats);
  const rowOf = (label: string, { calls, outcomes, p50Ms, p95Ms, p99Ms }: CallStats): string[] => [
    label,
    `${calls}`,
    ...FAILURES.map((failure) => `${outcomes[failure] ?? 0}`),
    ...[p50Ms, p95Ms, p99Ms].map((ms) => (ms === undefined ? "" : formatMs(ms))),
  ];
  const rows = stats.buckets.filter(({ calls }) => calls > 0).map((it) => rowOf(formatTime(it.since), it));
  await printTable({
    headings: ["FROM", "CALLS", ...FAILURES.map((failure) => failure.toUpperCase()), "P50", "P95", "P99"],
    rows: stats.total && rows.length > 1 ? [...rows, rowOf("total", stats.total)] : rows,
    whenEmpty: "No call ended in that time.",
  });
}

async function* callsIn(batches: AsyncIterable<CallRecords>): AsyncIterable<CallRecord[]> {
  for await (const { calls } of batches) yield calls;
}

function timeOf({ outcome, durationMs }: CallRecord): string {
  return outcome === "refused" || outcome === "unfinished" ? "" : formatMs(durationMs);
}

function formatMs(durationMs: number): string {
  return durationMs < 1000 ? `${durationMs.toFixed(1)} ms` : `${(durationMs / 1000).toFixed(1)} s`;
}

function outcomeOf({ outcome, reason }: CallRecord): string {
  return `${outcome} ${reason}`.trim();
}

function detailsOf(call: CallRecord): string[] {
  const details = {
    token: call.tokenId,
    for: call.chain.join(", "),
    rule: call.rule || "",
    approval: call.approvalId && `${call.approvalId}, decided by ${call.decidedBy || "nobody"}`,
    operation: call.operationId,
    trace: call.traceId,
    stack: call.stackId,
    error: call.error,
    input: call.input,
    output: call.output,
    memories: call.memoryIds.join(", "),
  };
  return Object.entries(details).flatMap(([name, value]) => (value ? [oneLine(`- ${name}: ${value}`)] : []));
}
