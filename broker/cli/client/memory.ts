import { type JsonObject, toJson } from "@bufbuild/protobuf";
import type { Timestamp } from "@bufbuild/protobuf/wkt";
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
import {
  type DistrustedOption,
  distrustedOption,
  parseLimit,
  parseList,
  parseTime,
  type StackOption,
  stackOption,
} from "../input/options.js";
import { type JsonOption, jsonOption, printMessage, printMessages } from "../terminal/json.js";
import { formatTime, note, print, printFields, printTable } from "../terminal/output.js";
import { addArchiveCommands } from "./archive.js";
import { clientCommand, withDaemon } from "./connection.js";
import { readPages } from "./lookup.js";
import { addLineageCommands } from "./memory-lineage.js";
import { memoryText } from "./memory-view.js";
import { addMemoryWriteCommands } from "./memory-write.js";

/** `memory show` follows a chain of corrections so far each way. */
const MAX_CHAIN = 50;

interface OccurrenceOptions {
  readonly thread?: string;
  readonly since?: Timestamp;
  readonly until?: Timestamp;
}

function withOccurrenceOptions(command: Command): Command {
  return command
    .option("--thread <label>", "only memories in this thread")
    .option(
      "--since <time>",
      "only what occurred from this time on: 2h (ago), 2030-01-31 or 2030-01-31T12:00Z",
      parseTime,
    )
    .option("--until <time>", "only what occurred before this time", parseTime);
}

function occurrenceFilter({ thread, since, until }: OccurrenceOptions): object {
  return { thread, occurredSince: since, occurredBefore: until };
}

interface SearchOptions extends JsonOption, StackOption, OccurrenceOptions {
  readonly limit?: number;
  readonly kind?: string[];
  readonly context?: string;
}

export function addCommands(program: Command): void {
  const memory = program.command("memory").description("read and change what is remembered");

  withOccurrenceOptions(clientCommand(memory, "search <query...>"))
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
        daemon.stub(MemoryService).searchMemories({ ...request, ...occurrenceFilter(options) }),
      );
      await (json ? printMessages(MemoryMatchSchema, results) : printMatches(results));
    });

  addMemoryReadCommands(memory);
  addMemoryWriteCommands(memory);
  addLineageCommands(memory);
  addArchiveCommands(memory);
}

function printMatches(matches: readonly MemoryMatch[]): Promise<void> {
  return printRows(
    matches.flatMap(({ memory, count, corrections }) => [
      ...(memory ? [rowOf(memory, { [`${count} times`]: count > 1 })] : []),
      ...corrections.map((correction) => rowOf(correction, { "disputes the above": true })),
    ]),
  );
}

interface ShowOptions extends JsonOption, StackOption, DistrustedOption {}

interface ListOptions extends ShowOptions, OccurrenceOptions {
  readonly suspect?: boolean;
  readonly disputed?: boolean;
  readonly kind?: string[];
  readonly source?: string;
  readonly context?: string;
  readonly tag?: string;
  readonly limit: number;
  readonly before?: string;
}

function addMemoryReadCommands(memory: Command): void {
  withOccurrenceOptions(clientCommand(memory, "list"))
    .description("list memories, newest first")
    .option("--kind <kinds>", "only these kinds, such as note,belief", parseList)
    .option("--source <source>", "only what it wrote, such as plugin:NAME, even if it is distrusted")
    .option("--context <label>", "only memories with this context")
    .option("--tag <tag>", "only memories with this tag")
    .option("--suspect", "only memories that wait to be confirmed")
    .option("--disputed", "only memories whose corrections wait to be settled")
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
      const { memory, chain } = await withDaemon(command, async (daemon) => {
        const get = async (id: string): Promise<Memory | undefined> =>
          (await daemon.stub(MemoryService).getMemory({ id, stackId: stack, includeDistrusted })).memory;
        const memory = await get(id);
        return { memory, chain: memory && !json ? await chainOf(memory, get) : [] };
      });
      if (!memory) {
        const hint = includeDistrusted
          ? ""
          : ". If its source is distrusted, or one that it rests on, add --include-distrusted";
        throw brokerError("MEMORY_NOT_FOUND", `No memory ${id} was found${hint}`);
      }
      await (json ? printMessage(MemorySchema, memory) : printMemory(memory));
      if (chain.length < 2) return;
      await print("\nIts chain of corrections, newest first:");
      await printMemories(chain);
    });
}

/** The memory, what it corrects and what corrects it, at any remove. */
async function chainOf(start: Memory, get: (id: string) => Promise<Memory | undefined>): Promise<Memory[]> {
  const chain = new Map([[start.id, start]]);
  const earlier = ({ record }: Memory): string[] => record?.supersedes ?? [];
  const later = ({ supersededBy, disputedBy }: Memory): string[] => [...supersededBy, ...disputedBy];
  for (const linksOf of [earlier, later]) {
    const ids = new Set(linksOf(start));
    let left = MAX_CHAIN;
    for (const id of ids) {
      if (left-- === 0) break;
      const memory = await get(id);
      if (!memory) continue;
      chain.set(id, memory);
      for (const next of linksOf(memory)) ids.add(next);
    }
  }
  return [...chain.values()].sort((a, b) => (a.id < b.id ? 1 : -1));
}

async function list(daemon: Channel, options: ListOptions): Promise<{ items: Memory[]; next: string }> {
  const { kind, source, context, tag, suspect, disputed, includeDistrusted, stack, limit, before } = options;
  const filter = {
    recordTypes: kind,
    source,
    context,
    tag,
    suspect,
    disputed,
    includeDistrusted,
    stackId: stack,
  };
  return readPages(
    (page) => daemon.stub(MemoryService).listMemories({ ...filter, ...occurrenceFilter(options), ...page }),
    (page) => page.memories,
    { limit, after: before },
  );
}

function printMemories(memories: readonly Memory[]): Promise<void> {
  return printRows(memories.map((memory) => rowOf(memory)));
}

function rowOf(memory: Memory, marks?: Record<string, boolean>): string[] {
  const { id, record, source, createdAt } = memory;
  return [id, record?.kind.case ?? "", source, formatTime(createdAt), memoryText(memory, marks)];
}

function printRows(rows: readonly string[][]): Promise<void> {
  return printTable({
    headings: ["ID", "KIND", "SOURCE", "WRITTEN", "CONTENT"],
    rows,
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
  supersededBy,
  disputedBy,
  suspect,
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
    superseded_by: supersededBy.join("; "),
    disputed_by: disputedBy.join("; "),
    suspect: suspect ? `yes; see tenon memory why ${id}` : "",
  });
}
