import { realpath, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { type Document, DocumentSchema } from "#gen/import";
import type { Channel } from "#sdk/wire/channel";
import { FORMATS, optionsFor } from "../../base/document-formats.js";
import type { SkipReason } from "../input/folder.js";
import { stackOption } from "../input/options.js";
import { usageError } from "../terminal/failure.js";
import { jsonOption, printMessages } from "../terminal/json.js";
import { oneLine, print } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";
import { cannotRead } from "./import-file.js";
import { type ImportOptions, RootImport } from "./import-root.js";

export function addCommands(program: Command): void {
  clientCommand(program, "import")
    .description("make files searchable: text, Markdown, MDX, HTML, CSV, JSON, PDF, DOCX or XLSX")
    .argument("<path...>", "files or folders; - is standard input, which needs --name")
    .option("--sync", "replace the documents of changed files, and remove those of files that left a folder")
    .option("--root <name>", "what a later --sync knows the folder or file by (default: its absolute path)")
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
    .action(async (paths: string[], options: ImportOptions, command: Command) => {
      const kinds = await Promise.all(paths.map(kindOf));
      checkUsage(paths, kinds.includes("folder"), options);
      await withDaemon(command, async (daemon) => {
        const documents: Document[][] = [];
        for (const [index, path] of paths.entries()) {
          const kind = kinds[index];
          documents.push(
            await (kind === "folder"
              ? importFolder(daemon, path, options)
              : importFile(daemon, path, kind === "file", options)),
          );
        }
        if (options.json) await printMessages(DocumentSchema, documents.flat());
      });
    });
}

/** What is missing counts as a stream, whose fault is reported when it is opened. */
async function kindOf(path: string): Promise<"folder" | "file" | "stream"> {
  const stats = path === "-" ? undefined : await stat(path).catch(() => undefined);
  if (stats?.isDirectory()) return "folder";
  return stats?.isFile() ? "file" : "stream";
}

function checkUsage(paths: string[], hasFolder: boolean, { name, format, root }: ImportOptions): void {
  if (name !== undefined && (paths.length > 1 || hasFolder))
    throw usageError("--name goes with one file only");
  if (name === undefined && paths.includes("-")) throw usageError("Standard input needs --name");
  if (format !== undefined && hasFolder) throw usageError("--format goes with files, not with a folder");
  if (root !== undefined && paths.length > 1) throw usageError("--root goes with one folder or file only");
  if (root === "") throw usageError("--root is empty");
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

/** A file is a root of its own, so the sync of the folder around it leaves this import alone. */
async function importFile(
  daemon: Channel,
  file: string,
  isRegular: boolean,
  options: ImportOptions,
): Promise<Document[]> {
  const { format, delimiter, headerRow, encoding, name = basename(file) } = options;
  const root = options.root ?? (isRegular ? join(await realpath(dirname(file)), basename(file)) : "-");
  const run = new RootImport(daemon, root, options);
  if (options.sync) await run.listEarlier();
  // Only the daemon can tell whether these options differ from those that the file was read with.
  const maySkip = isRegular && (delimiter ?? headerRow ?? encoding) === undefined;
  const same = maySkip ? await run.skipUnchanged(file, name) : undefined;
  if (!same) await run.add(file, name, { format, delimiter, headerRow, encoding });
  else if (!options.json) await print(oneLine(`${name} is unchanged (${same.id})`));
  return run.finish();
}

async function importFolder(daemon: Channel, folder: string, options: ImportOptions): Promise<Document[]> {
  const { walkFolder } = await import("../input/folder.js");
  const real = await realpath(folder);
  const run = new RootImport(daemon, options.root ?? real, options);
  // Listing comes before the walk, so that what another sync adds meanwhile is not taken for deleted.
  await run.listEarlier();
  const present = new Set<string>();
  const skipped = new Map<SkipReason, number>();
  for (const entry of walkFolder(real)) {
    const { path } = entry;
    const file = join(real, path);
    if (entry.kind === "skipped") {
      skipped.set(entry.reason, (skipped.get(entry.reason) ?? 0) + 1);
      continue;
    }
    present.add(path);
    if (entry.kind === "unreadable") run.fail(cannotRead(join(folder, path), entry.error));
    else if (!(await run.skipUnchanged(file, path))) {
      const applies = optionsFor(entry.format);
      await run.add(file, path, {
        delimiter: applies.delimiter ? options.delimiter : undefined,
        headerRow: applies.headerRow ? options.headerRow : undefined,
        encoding: applies.encoding ? options.encoding : undefined,
      });
    }
  }
  // The only folders in `present` are unreadable ones, and all that was in them may still be there.
  const documents = await run.finish((path) => !withFolders(path).some((it) => present.has(it)));
  if (options.json) return documents;
  const counts = Object.entries(run.counts).filter(([what, count]) => count > 0 || what === "imported");
  const summary = `${folder}: ${listCounts(counts)}${skipped.size > 0 ? `. Skipped: ${listCounts([...skipped])}` : ""}`;
  await print(oneLine(summary));
  return documents;
}

/** For "a/b.md" it gives "", "a/" and "a/b.md". */
function withFolders(path: string): string[] {
  return ["", ...[...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1)), path];
}

function listCounts(counts: readonly [string, number][]): string {
  return counts.map(([what, count]) => `${count} ${what}`).join(", ");
}
