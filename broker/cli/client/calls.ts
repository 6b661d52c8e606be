import type { Command } from "commander";
import { CallLogService, type CallRecord, CallRecordSchema, type CallRecords } from "#gen/calls";
import { parseCount } from "../input/options.js";
import { type JsonOption, jsonOption } from "../terminal/json.js";
import { type LogView, printLog } from "../terminal/log.js";
import { formatTime, note } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";

interface CallsOptions extends JsonOption {
  readonly last?: number;
  readonly follow?: boolean;
}

const VIEW: LogView<typeof CallRecordSchema> = {
  schema: CallRecordSchema,
  headings: ["ENDED", "CALLER", "TOOL", "TIME", "OUTCOME"],
  widths: [20, 20, 32, 10],
  cellsOf,
  whenEmpty: "There are no calls to show.",
};

export function addCommands(program: Command): void {
  clientCommand(program, "calls")
    .description("list the last tool calls, with caller, time taken and outcome")
    .option("-n, --last <count>", "how many of the last calls (default: 50)", parseCount)
    .option("-f, --follow", "go on printing calls as they end; with --json, one object to a line")
    .addOption(jsonOption())
    .action(({ last, follow, json }: CallsOptions, command: Command) =>
      withDaemon(command, (daemon) => {
        const batches = daemon.stub(CallLogService).readCallLog({ last, follow });
        return printLog(VIEW, notingGaps(batches), { follow, json });
      }),
    );
}

async function* notingGaps(batches: AsyncIterable<CallRecords>): AsyncIterable<CallRecord[]> {
  for await (const { calls, missed } of batches) {
    if (missed > 0) note(`${missed} calls left the log before they were read.`);
    yield calls;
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
