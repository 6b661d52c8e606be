import { randomUUID } from "node:crypto";
import { createReadStream, rmSync } from "node:fs";
import { lstat, open, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Readable } from "node:stream";
import { type Command, Option } from "commander";
import {
  ArchiveService,
  type FileChunk,
  type ImportStackResponse,
  type ImportSummary,
  ImportSummarySchema,
  TrustRaises,
} from "#gen/archive";
import type { Progress } from "#gen/tools";
import { messageOf, TenonError } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import { brokerError } from "../../base/errors.js";
import { type StackOption, stackOption } from "../input/options.js";
import { sourceName } from "../input/tool-input.js";
import { usageError } from "../terminal/failure.js";
import { type JsonOption, jsonOption, printMessage } from "../terminal/json.js";
import { print, write } from "../terminal/output.js";
import { ProgressLine } from "../terminal/progress.js";
import { clientCommand, withDaemon } from "./connection.js";

interface SaveOptions extends StackOption {
  readonly force?: boolean;
}

const TRUST_RAISES = {
  refuse: TrustRaises.UNSPECIFIED,
  accept: TrustRaises.ACCEPT,
  decline: TrustRaises.DECLINE,
};

interface ImportOptions extends StackOption, JsonOption {
  readonly trustRaises: keyof typeof TRUST_RAISES;
}

const PROGRESS_INTERVAL_MS = 1000;

export function addArchiveCommands(memory: Command): void {
  clientCommand(memory, "export")
    .description("save a stack as JSON Lines")
    .argument("[file]", "where to save it; - is standard output", "-")
    .option("--force", "replace the file if it exists")
    .addOption(stackOption())
    .action((file: string, options: SaveOptions, command: Command) =>
      withDaemon(command, (daemon) =>
        save(daemon.stub(ArchiveService).exportStack({ stackId: options.stack }), file, options),
      ),
    );

  clientCommand(memory, "import")
    .description("add an export to a stack: all of it, or nothing")
    .argument("<file>", "an export; - is standard input")
    .addOption(
      new Option("--trust-raises <choice>", "if the file would raise the trust in a plugin or client")
        .choices(Object.keys(TRUST_RAISES))
        .default("refuse"),
    )
    .addOption(stackOption())
    .addOption(jsonOption())
    .action((file: string, options: ImportOptions, command: Command) =>
      withDaemon(command, async (daemon) => {
        for await (const { event } of withProgress(upload(daemon, file, options), progressOfImport)) {
          if (event.case !== "summary") continue;
          await (options.json ? printMessage(ImportSummarySchema, event.value) : printSummary(event.value));
        }
      }),
    );

  clientCommand(memory, "backup")
    .description("copy the whole database while the daemon runs")
    .argument("<file>", "where to save it; - is standard output")
    .option("--force", "replace the file if it exists")
    .action((file: string, options: SaveOptions, command: Command) =>
      withDaemon(command, (daemon) => save(daemon.stub(ArchiveService).backUpDatabase({}), file, options)),
    );
}

async function save(chunks: AsyncIterable<FileChunk>, file: string, options: SaveOptions): Promise<void> {
  async function* bytes(): AsyncGenerator<Uint8Array> {
    for await (const { data } of withProgress(chunks, (chunk) => chunk.progress)) yield data;
  }
  if (file === "-") for await (const data of bytes()) await write(process.stdout, data);
  else {
    await writeWholeFile(file, bytes(), options);
    await print(`Saved ${file}`);
  }
}

async function* upload(
  daemon: Channel,
  file: string,
  options: ImportOptions,
): AsyncGenerator<ImportStackResponse> {
  const { responses } = await import("#sdk/wire/channel");
  const unreadable = new AbortController();
  const { signal } = unreadable;
  const call = daemon.stub(ArchiveService).importStack({ signal });
  const input: Readable = file === "-" ? process.stdin : createReadStream(file);
  input.on("error", (error) =>
    unreadable.abort(usageError(`Cannot read ${sourceName(file)}: ${messageOf(error)}`)),
  );
  call.write({ stackId: options.stack, trustRaises: TRUST_RAISES[options.trustRaises] });
  input.on("data", (data: Buffer) => call.write({ data }) || input.pause()).on("end", () => call.end());
  call.on("drain", () => input.resume());
  try {
    yield* responses<ImportStackResponse>(call, { signal });
  } finally {
    input.destroy();
  }
}

function progressOfImport({ event }: ImportStackResponse): Progress | undefined {
  return event.case === "progress" ? event.value : undefined;
}

/** Shows progress once a second, so quick work shows none. */
async function* withProgress<Message>(
  messages: AsyncIterable<Message>,
  progressOf: (message: Message) => Progress | undefined,
): AsyncGenerator<Message> {
  const line = new ProgressLine();
  let latest: Progress | undefined;
  const timer = setInterval(() => latest && line.show(latest), PROGRESS_INTERVAL_MS);
  try {
    for await (const message of messages) {
      latest = progressOf(message);
      if (!latest) line.clear();
      yield message;
    }
  } finally {
    clearInterval(timer);
    line.clear();
  }
}

function printSummary({ stackId, added, skipped, trustChanges }: ImportSummary): Promise<void> {
  const changes = trustChanges.map(
    ({ principal, domain, before, after }) =>
      `The trust in ${principal} for ${domain} went from ${before} to ${after}`,
  );
  return print([`Imported into ${stackId}: ${added} added, ${skipped} there already`, ...changes].join("\n"));
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Writes a file that only its owner can read, and that appears whole or not at all. */
async function writeWholeFile(
  path: string,
  bytes: AsyncIterable<Uint8Array>,
  { force = false }: { force?: boolean },
): Promise<void> {
  const existing = await lstat(path).catch(() => undefined);
  if (existing && !existing.isFile()) throw usageError(`${path} is not a regular file`);
  if (existing && !force) throw usageError(`${path} exists. Pass --force to replace it`);
  // SQLite would apply that log to the new file, and damage it.
  if (await lstat(`${path}-wal`).catch(() => undefined)) {
    throw usageError(`${path} is a database in use, or one that was not closed: ${path}-wal lies beside it`);
  }
  const partial = join(dirname(path), `.tenon-${randomUUID()}.partial`);
  const abandon = (signal: NodeJS.Signals): void => {
    rmSync(partial, { force: true });
    process.kill(process.pid, signal);
  };
  for (const signal of SIGNALS) process.once(signal, abandon);
  try {
    await writeFile(partial, bytes, { flag: "wx", mode: 0o600 });
    await syncToDisk(partial);
    await rename(partial, path);
    await syncToDisk(dirname(path));
  } catch (cause) {
    await rm(partial, { force: true }).catch(() => {});
    if (cause instanceof TenonError) throw cause;
    const message = `Cannot write ${path}: ${messageOf(cause).replace(partial, path)}`;
    throw brokerError("CANNOT_WRITE", message, { cause });
  } finally {
    for (const signal of SIGNALS) process.off(signal, abandon);
  }
}

async function syncToDisk(path: string): Promise<void> {
  const handle = await open(path);
  await handle.sync().finally(() => handle.close());
}
