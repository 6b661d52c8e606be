import { toJsonString } from "@bufbuild/protobuf";
import type { Command } from "commander";
import { CallLogService, type CallRecord, CallRecordSchema, type CallRecords } from "#gen/calls";
import { parseCount } from "../input/options.js";
import { type JsonOption, jsonOption, printMessages } from "../terminal/json.js";
import { formatTime, note, oneLine, print, printableJson, printTable } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";

interface CallsOptions extends JsonOption {
  readonly last?: number;
  readonly follow?: boolean;
}

const HEADINGS = ["ENDED", "CALLER", "TOOL", "TIME", "OUTCOME"];
/** For rows that are printed before the widest is known. */
const FOLLOW_WIDTHS = [20, 20, 32, 10];

export function addCommands(program: Command): void {
  clientCommand(program, "calls")
    .description("list the last tool calls, with caller, time taken and outcome")
    .option("-n, --last <count>", "how many of the last calls (default: 50)", parseCount)
    .option("-f, --follow", "go on printing calls as they end; with --json, one object to a line")
    .addOption(jsonOption())
    .action(({ last, follow, json = false }: CallsOptions, command: Command) =>
      withDaemon(command, (daemon) => {
        const batches = daemon.stub(CallLogService).readCallLog({ last, follow });
        return (follow ? printAsTheyCome : printAll)(notingGaps(batches), json);
      }),
    );
}

async function* notingGaps(batches: AsyncIterable<CallRecords>): AsyncIterable<CallRecord[]> {
  for await (const { calls, missed } of batches) {
    if (missed > 0) note(`${missed} calls left the log before they were read.`);
    yield calls;
  }
}

async function printAll(batches: AsyncIterable<CallRecord[]>, json: boolean): Promise<void> {
  const calls: CallRecord[] = [];
  for await (const batch of batches) calls.push(...batch);
  if (json) return printMessages(CallRecordSchema, calls);
  return printTable({
    headings: HEADINGS,
    rows: calls.map(cellsOf),
    whenEmpty: "There are no calls to show.",
  });
}

async function printAsTheyCome(batches: AsyncIterable<CallRecord[]>, json: boolean): Promise<void> {
  const lines = json ? [] : [tableLine(HEADINGS)];
  for await (const batch of batches) {
    lines.push(...batch.map((call) => (json ? jsonLine(call) : tableLine(cellsOf(call)))));
    if (lines.length > 0) await print(lines.splice(0).join("\n"));
  }
}

function cellsOf({ endedAt, caller, tool, durationMs, outcome, reason }: CallRecord): string[] {
  const time = durationMs < 1000 ? `${durationMs.toFixed(1)} ms` : `${(durationMs / 1000).toFixed(1)} s`;
  return [
    formatTime(endedAt),
    caller,
    tool,
    outcome === "refused" ? "" : time,
    `${outcome} ${reason}`.trim(),
  ];
}

function tableLine(cells: readonly string[]): string {
  return cells.map((cell, column) => (oneLine(cell) || "-").padEnd(FOLLOW_WIDTHS[column] ?? 0)).join("  ");
}

function jsonLine(call: CallRecord): string {
  return printableJson(
    toJsonString(CallRecordSchema, call, { useProtoFieldName: true, alwaysEmitImplicit: true }),
  );
}
