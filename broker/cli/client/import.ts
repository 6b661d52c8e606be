import { open } from "node:fs/promises";
import { basename } from "node:path";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { type Command, InvalidArgumentError, Option } from "commander";
import { type Document, DocumentSchema, type ImportDocumentRequestSchema, ImportService } from "#gen/import";
import { OperationService } from "#gen/operations";
import { messageOf, TenonError } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import { FORMATS } from "../../base/document-formats.js";
import { brokerError } from "../../base/errors.js";
import { type StackOption, stackOption } from "../input/options.js";
import { reportFailure, usageError } from "../terminal/failure.js";
import { type JsonOption, jsonOption, printMessages } from "../terminal/json.js";
import { note, print } from "../terminal/output.js";
import { ProgressLine } from "../terminal/progress.js";
import { clientCommand, withDaemon } from "./connection.js";

interface ImportOptions extends StackOption, JsonOption {
  readonly format?: string;
  readonly name?: string;
  readonly delimiter?: string;
  readonly headerRow?: number;
  readonly encoding?: string;
}

const MESSAGE_BYTES = 256 * 1024;
const PROGRESS_INTERVAL_MS = 500;

export function addCommands(program: Command): void {
  clientCommand(program, "import")
    .description("make files searchable: text, Markdown, MDX, HTML, CSV, JSON, PDF, DOCX or XLSX")
    .argument("<file...>", "the files; - is standard input, which needs --name")
    .addOption(new Option("--format <format>", "in place of what the extension says").choices(FORMATS))
    .option("--name <name>", "in place of the file's own name")
    .option(
      "--delimiter <character>",
      "what separates the cells of a CSV file; `tab` for a tab",
      parseDelimiter,
    )
    .option("--header-row <number>", "the line or row that holds a table's headings; 0 for none", parseRow)
    .option("--encoding <name>", "that of a text file without a BOM, such as windows-1252 (default: utf-8)")
    .addOption(stackOption())
    .addOption(jsonOption())
    .action((files: string[], options: ImportOptions, command: Command) => {
      if (options.name !== undefined && files.length > 1) throw usageError("--name goes with one file only");
      if (options.name === undefined && files.includes("-")) throw usageError("Standard input needs --name");
      return withDaemon(command, async (daemon) => {
        const documents: Document[] = [];
        for (const file of files) {
          try {
            documents.push(await importFile(daemon, file, options));
          } catch (error) {
            // One bad file does not stop the rest.
            if (!(error instanceof TenonError && error.reason.startsWith("DOCUMENT_"))) throw error;
            process.exitCode = reportFailure(error);
          }
        }
        if (options.json) await printMessages(DocumentSchema, documents);
      });
    });
}

function parseDelimiter(value: string): string {
  if (value === "") throw new InvalidArgumentError("It must be one character.");
  return value === "tab" || value === "\\t" ? "\t" : value;
}

function parseRow(value: string): number {
  if (!/^\d{1,9}$/.test(value))
    throw new InvalidArgumentError("It must be a row's number, or 0 for no header.");
  return Number(value);
}

async function importFile(daemon: Channel, file: string, options: ImportOptions): Promise<Document> {
  const imports = daemon.stub(ImportService);
  const { format, delimiter, headerRow, encoding, stack: stackId, name = basename(file) } = options;
  async function* requests(): AsyncGenerator<MessageInitShape<typeof ImportDocumentRequestSchema>> {
    try {
      const { content, sizeBytes } = await openInput(file);
      yield { name, format, delimiter, headerRow, encoding, stackId, sizeBytes };
      for await (const bytes of content) yield { content: bytes };
    } catch (error) {
      const message = `Cannot read ${file}: ${messageOf(error)}`;
      throw brokerError("DOCUMENT_UNREADABLE", message);
    }
  }
  const { document, operationId } = await imports.importDocument(requests());
  const stopShowing = operationId === undefined ? undefined : showProgress(daemon, operationId, name);
  const ready = await imports.getDocument({ id: document?.id, stackId, wait: true }).finally(stopShowing);
  for (const warning of ready.warnings) note(`warning: ${name}: ${warning}`);
  if (options.json) return ready;
  if (operationId === undefined) await print(`${name} is there already, as ${ready.name} (${ready.id})`);
  else await print(`Imported ${name}: ${chunkCount(ready)} (${ready.id})`);
  return ready;
}

function chunkCount({ chunkCount }: Document): string {
  return `${chunkCount} ${chunkCount === 1 ? "chunk" : "chunks"}`;
}

async function openInput(file: string): Promise<{ content: AsyncIterable<Buffer>; sizeBytes?: bigint }> {
  if (file === "-") return { content: process.stdin };
  const handle = await open(file);
  const { size } = await handle.stat({ bigint: true });
  const content = handle.createReadStream({ highWaterMark: MESSAGE_BYTES });
  // A pipe reports no size.
  return { content, sizeBytes: size || undefined };
}

/** Polls for progress, so a quick import shows none. Returns a function that stops the polling. */
function showProgress(daemon: Channel, id: string, name: string): () => void {
  const line = new ProgressLine();
  const stop = new AbortController();
  const timer = setInterval(async () => {
    // A caller who may not see the operation still gets the result.
    const operation = await daemon
      .stub(OperationService)
      .getOperation({ id }, { signal: stop.signal })
      .catch(() => undefined);
    const progress = operation?.progress;
    if (progress && !stop.signal.aborted) line.show({ ...progress, message: `${name}: ${progress.message}` });
  }, PROGRESS_INTERVAL_MS);
  return () => {
    clearInterval(timer);
    stop.abort();
    line.clear();
  };
}
