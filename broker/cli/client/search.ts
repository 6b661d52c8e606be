import type { Timestamp } from "@bufbuild/protobuf/wkt";
import { type Command, Option } from "commander";
import { type SearchHit, SearchHitSchema, SearchService } from "#gen/search";
import { parseLimit, parseList, parseTime, type StackOption, stackOption } from "../input/options.js";
import { type JsonOption, jsonOption, printMessages } from "../terminal/json.js";
import { note, printTable } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";

interface SearchOptions extends JsonOption, StackOption {
  readonly mode?: string;
  readonly in?: string[];
  readonly thread?: string;
  readonly since?: Timestamp;
  readonly until?: Timestamp;
  readonly limit?: number;
}

export function addCommands(program: Command): void {
  const mode = new Option("--mode <mode>", "how to match (default: hybrid with an embedding model)");
  clientCommand(program, "search <query...>")
    .description("find memories, graph nodes and imported text, best first")
    .addOption(mode.choices(["keyword", "vector", "hybrid"]))
    .option("--in <corpora>", "only these of memories,nodes,chunks", parseList)
    .option("--thread <name>", "only this thread's memories, or with a document's id, its text")
    .option(
      "--since <time>",
      "only what occurred from this time on: 2h (ago), 2030-01-31 or 2030-01-31T12:00Z",
      parseTime,
    )
    .option("--until <time>", "only what occurred before this time", parseTime)
    .option("--limit <count>", "the most results to print (default: 10)", parseLimit)
    .addOption(stackOption())
    .addOption(jsonOption())
    .action(async (words: string[], options: SearchOptions, command: Command) => {
      const { mode, in: corpora, thread, since, until, limit, stack, json } = options;
      const filters = { corpora, thread, occurredSince: since, occurredBefore: until };
      const request = { query: words.join(" "), mode, ...filters, limit, stackId: stack };
      const answer = await withDaemon(command, (daemon) => daemon.stub(SearchService).search(request));
      if (mode === "hybrid" && answer.mode === "keyword") {
        note("warning: Searched by keyword only, since no embedding model answered.");
      }
      await (json ? printMessages(SearchHitSchema, answer.hits) : printHits(answer.hits));
    });
}

function printHits(hits: readonly SearchHit[]): Promise<void> {
  const hasChunks = hits.some(({ corpus }) => corpus === "chunks");
  const hasVectors = hits.some(({ similarity }) => similarity !== undefined);
  return printTable({
    headings: [
      "SCORE",
      ...(hasVectors ? ["SIMILARITY"] : []),
      "IN",
      "ID",
      "SOURCE",
      ...(hasChunks ? ["DOCUMENT"] : []),
      "CONTENT",
    ],
    rows: hits.map((hit) => [
      hit.score.toFixed(2),
      ...(hasVectors ? [hit.similarity?.toFixed(2) ?? ""] : []),
      ...[hit.corpus, hit.id, hit.source],
      ...(hasChunks ? [placeOf(hit)] : []),
      hit.content,
    ]),
    whenEmpty: "Nothing matches.",
  });
}

function placeOf({ corpus, metadataJson }: SearchHit): string {
  if (corpus !== "chunks") return "";
  const { document_name: name, page, line } = JSON.parse(metadataJson);
  return page ? `${name}, page ${page}` : line ? `${name}, line ${line}` : name;
}
