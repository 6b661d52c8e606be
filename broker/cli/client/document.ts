import type { Command } from "commander";
import { DocumentSchema, ImportService } from "#gen/import";
import { type StackOption, stackOption } from "../input/options.js";
import { type JsonOption, jsonOption, printMessages } from "../terminal/json.js";
import { formatTime, note, print, printTable } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";
import { readPages } from "./lookup.js";

interface ListOptions extends StackOption, JsonOption {
  readonly includeDistrusted?: boolean;
}

export function addCommands(program: Command): void {
  const document = program.command("document").description("list and delete imported documents");

  clientCommand(document, "list")
    .description("list the documents, newest first")
    .option("--include-distrusted", "also those that distrusted sources imported")
    .addOption(stackOption())
    .addOption(jsonOption())
    .action(({ stack: stackId, includeDistrusted, json }: ListOptions, command: Command) =>
      withDaemon(command, async (daemon) => {
        const { items: all } = await readPages(
          (page) => daemon.stub(ImportService).listDocuments({ stackId, includeDistrusted, ...page }),
          (page) => page.documents,
        );
        if (json) return printMessages(DocumentSchema, all);
        await printTable({
          headings: ["ID", "STATE", "FORMAT", "BYTES", "CHUNKS", "SOURCE", "IMPORTED", "NAME"],
          rows: all.map((it) => [
            ...[it.id, it.state, it.format, `${it.sizeBytes}`, `${it.chunkCount}`],
            ...[it.source, formatTime(it.createdAt), it.name],
          ]),
          whenEmpty: "No documents. Add one with `tenon import FILE`.",
        });
        for (const { name, warnings } of all) for (const text of warnings) note(`warning: ${name}: ${text}`);
      }),
    );

  clientCommand(document, "delete")
    .description("delete documents and their chunks")
    .argument("<id...>", "as `tenon document list` shows them")
    .addOption(stackOption())
    .action((ids: string[], { stack: stackId }: StackOption, command: Command) =>
      withDaemon(command, async (daemon) => {
        for (const id of ids) {
          await daemon.stub(ImportService).deleteDocument({ id, stackId });
          await print(`Deleted ${id}`);
        }
      }),
    );
}
