import type { Command } from "commander";
import { type MemoryMatch, MemoryMatchSchema, MemoryService } from "#gen/memory";
import { clientCommand, withDaemon } from "../connection.js";
import { parseLimit, parseList } from "../input/parsers.js";
import { type StackOption, stackOption } from "../input/stack-option.js";
import { type JsonOption, jsonOption, printMessages } from "../json-output.js";
import { formatTime, printTable } from "../output.js";
import { addArchiveCommands } from "./archive.js";
import { addMemoryReadCommands } from "./memory-read.js";
import { addMemoryWriteCommands } from "./memory-write.js";

interface SearchOptions extends JsonOption, StackOption {
  readonly limit?: number;
  readonly kind?: string[];
  readonly context?: string;
}

export function addCommands(program: Command): void {
  const memory = program.command("memory").description("read and change what is remembered");

  clientCommand(memory, "search <query...>")
    .description("find memories by plain words or a question, best first")
    .option("--limit <count>", "the most results to print (default: 10)", parseLimit)
    .option("--kind <kinds>", "only these kinds, such as note,belief", parseList)
    .option("--context <label>", "only memories with this context")
    .addOption(stackOption())
    .addOption(jsonOption())
    .action(async (words: string[], options: SearchOptions, command: Command) => {
      const { limit, kind, context, stack, json } = options;
      const request = { query: words.join(" "), limit, recordTypes: kind, context, stackId: stack };
      const { results } = await withDaemon(command, (daemon) =>
        daemon.stub(MemoryService).searchMemories(request),
      );
      await (json ? printMessages(MemoryMatchSchema, results) : printMatches(results));
    });

  addMemoryReadCommands(memory);
  addMemoryWriteCommands(memory);
  addArchiveCommands(memory);
}

function printMatches(matches: readonly MemoryMatch[]): Promise<void> {
  return printTable({
    headings: ["ID", "KIND", "SOURCE", "WRITTEN", "CONTENT"],
    rows: matches.map(({ memory, content }) => [
      memory?.id ?? "",
      memory?.record?.kind.case ?? "",
      memory?.source ?? "",
      formatTime(memory?.createdAt),
      content,
    ]),
    whenEmpty: "No memory matches.",
  });
}
