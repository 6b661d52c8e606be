import { type JsonObject, toJson } from "@bufbuild/protobuf";
import type { Command } from "commander";
import {
  type Memory,
  type MemoryMatch,
  MemoryMatchSchema,
  MemoryRecordSchema,
  MemorySchema,
  MemoryService,
} from "#gen/memory";
import type { Channel } from "#sdk/wire/channel";
import { brokerError } from "../../base/errors.js";
import { mainText } from "../../base/memory-text.js";
import {
  type DistrustedOption,
  distrustedOption,
  parseLimit,
  parseList,
  type StackOption,
  stackOption,
} from "../input/options.js";
import { type JsonOption, jsonOption, printMessage, printMessages } from "../terminal/json.js";
import { formatTime, note, printFields, printTable } from "../terminal/output.js";
import { addArchiveCommands } from "./archive.js";
import { clientCommand, withDaemon } from "./connection.js";
import { readPages } from "./lookup.js";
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

interface ShowOptions extends JsonOption, StackOption, DistrustedOption {}

interface ListOptions extends ShowOptions {
  readonly kind?: string[];
  readonly source?: string;
  readonly context?: string;
  readonly tag?: string;
  readonly limit: number;
  readonly before?: string;
}

function addMemoryReadCommands(memory: Command): void {
  clientCommand(memory, "list")
    .description("list memories, newest first")
    .option("--kind <kinds>", "only these kinds, such as note,belief", parseList)
    .option("--source <source>", "only what it wrote, such as plugin:NAME, even if it is distrusted")
    .option("--context <label>", "only memories with this context")
    .option("--tag <tag>", "only memories with this tag")
    .option("--limit <count>", "the most memories to print", parseLimit, 50)
    .option("--before <id>", "only memories older than this one")
    .addOption(distrustedOption())
    .addOption(stackOption())
    .addOption(jsonOption())
    .action(async (options: ListOptions, command: Command) => {
      const { items: memories, next } = await withDaemon(command, (daemon) => list(daemon, options));
      await (options.json ? printMessages(MemorySchema, memories) : printMemories(memories));
      if (next) note(`There are more. To go on, add --before ${next}`);
    });

  clientCommand(memory, "show <id>")
    .description("show all of one memory")
    .addOption(distrustedOption())
    .addOption(stackOption())
    .addOption(jsonOption())
    .action(async (id: string, { stack, includeDistrusted, json }: ShowOptions, command: Command) => {
      const { memory } = await withDaemon(command, (daemon) =>
        daemon.stub(MemoryService).getMemory({ id, stackId: stack, includeDistrusted }),
      );
      if (!memory) {
        const hint = includeDistrusted ? "" : ". If its source is distrusted, add --include-distrusted";
        throw brokerError("MEMORY_NOT_FOUND", `No memory ${id} was found${hint}`);
      }
      await (json ? printMessage(MemorySchema, memory) : printMemory(memory));
    });
}

async function list(daemon: Channel, options: ListOptions): Promise<{ items: Memory[]; next: string }> {
  const { kind, source, context, tag, includeDistrusted, stack, limit, before } = options;
  const filter = { recordTypes: kind, source, context, tag, includeDistrusted, stackId: stack };
  return readPages(
    (page) => daemon.stub(MemoryService).listMemories({ ...filter, ...page }),
    (page) => page.memories,
    { limit, after: before },
  );
}

function printMemories(memories: readonly Memory[]): Promise<void> {
  return printTable({
    headings: ["ID", "KIND", "SOURCE", "WRITTEN", "CONTENT"],
    rows: memories.map(({ id, record, source, createdAt }) => [
      id,
      record?.kind.case ?? "",
      source,
      formatTime(createdAt),
      record ? mainText(record) : "",
    ]),
    whenEmpty: "No memory matches.",
  });
}

function printMemory({
  id,
  source,
  createdAt,
  updatedAt,
  record,
  interactionCount,
  contributors,
}: Memory): Promise<void> {
  const kind = record?.kind.case ?? "";
  const json = record && toJson(MemoryRecordSchema, record, { useProtoFieldName: true });
  const { [kind]: own, ...labels } = json as JsonObject;
  const fields = Object.entries({ ...(own as JsonObject), ...labels });
  return printFields({
    id,
    kind,
    source,
    written: formatTime(createdAt),
    updated: formatTime(updatedAt),
    interactions: `${interactionCount || ""}`,
    contributors: contributors.join(", "),
    ...Object.fromEntries(fields.map(([name, value]) => [name, [value].flat().join("; ")])),
  });
}
