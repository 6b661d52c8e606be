import type { Command } from "commander";
import { type Event, type EventBatch, EventSchema, EventService } from "#gen/events";
import {
  type DistrustedOption,
  distrustedOption,
  parseCount,
  parseList,
  type StackOption,
} from "../input/options.js";
import { usageError } from "../terminal/failure.js";
import { type JsonOption, jsonOption } from "../terminal/json.js";
import { type LogView, printLog } from "../terminal/log.js";
import { formatTime, note } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";

interface EventsOptions extends JsonOption, StackOption, DistrustedOption {
  readonly last?: number;
  readonly after?: string;
  readonly follow?: boolean;
  readonly type?: string[];
}

const DEFAULT_LAST = 50;
const MAX_DATA_LENGTH = 200;

const VIEW: LogView<typeof EventSchema> = {
  schema: EventSchema,
  headings: ["CURSOR", "TIME", "TYPE", "SOURCE", "STACK", "DATA"],
  widths: [6, 20, 18, 18, 8],
  cellsOf: ({ cursor, time, type, source, stackId = "", dataJson }) => [
    ...[cursor, formatTime(time), type, source, stackId],
    dataJson.length > MAX_DATA_LENGTH ? `${dataJson.slice(0, MAX_DATA_LENGTH)}…` : dataJson,
  ],
  whenEmpty: "There are no events to show.",
};

export function addCommands(program: Command): void {
  clientCommand(program, "events")
    .description("list what has happened: memories, the graph, trust, plugins and operations")
    .option("-n, --last <count>", `how many of the last events (default: ${DEFAULT_LAST})`, parseCount)
    .option("--after <cursor>", "all events after this one; 0 is the beginning")
    .option("-f, --follow", "go on printing events as they happen; with --json, one object to a line")
    .option("--type <pattern>", "only these, such as node.*; may be repeated", parseList)
    .option("--stack <name>", "only those of this stack")
    .addOption(distrustedOption())
    .addOption(jsonOption())
    .action((options: EventsOptions, command: Command) => {
      const {
        after,
        last = after === undefined ? DEFAULT_LAST : 0,
        follow,
        type,
        stack,
        includeDistrusted,
      } = options;
      if (after !== undefined && last > 0) throw usageError("Give --after or --last, and not both");
      const request = { after, last, follow, types: type, stackId: stack, includeDistrusted };
      return withDaemon(command, (daemon) =>
        printLog(VIEW, notingGaps(daemon.stub(EventService).readEvents(request)), options),
      );
    });
}

async function* notingGaps(batches: AsyncIterable<EventBatch>): AsyncIterable<Event[]> {
  for await (const { events, missed } of batches) {
    if (missed) note("Some events left the log before they were read.");
    yield events;
  }
}
