import { createReadStream } from "node:fs";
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
import { messageOf } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import { clientCommand, withDaemon } from "../connection.js";
import { usageError } from "../failure.js";
import { type StackOption, stackOption } from "../input/stack-option.js";
import { sourceName } from "../input/text.js";
import { type JsonOption, jsonOption, printMessage } from "../json-output.js";
import { print, write } from "../output.js";
import { ProgressLine } from "../progress.js";
import { writeWholeFile } from "../whole-file.js";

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
