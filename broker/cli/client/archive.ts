import { createReadStream } from "node:fs";
import type { Readable } from "node:stream";
import { type Command, Option } from "commander";
import {
  ArchiveService,
  type ImportStackResponse,
  type ImportSummary,
  ImportSummarySchema,
  TrustRaises,
} from "#gen/archive";
import type { Progress } from "#gen/tools";
import { messageOf } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import { type StackOption, stackOption } from "../input/options.js";
import { sourceName } from "../input/tool-input.js";
import { usageError } from "../terminal/failure.js";
import { type JsonOption, jsonOption, printMessage } from "../terminal/json.js";
import { print } from "../terminal/output.js";
import { withProgress } from "../terminal/progress.js";
import { clientCommand, withDaemon } from "./connection.js";
import { save } from "./save-file.js";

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

function printSummary({ stackId, added, skipped, trustChanges }: ImportSummary): Promise<void> {
  const changes = trustChanges.map(
    ({ principal, domain, before, after }) =>
      `The trust in ${principal} for ${domain} went from ${before} to ${after}`,
  );
  return print([`Imported into ${stackId}: ${added} added, ${skipped} there already`, ...changes].join("\n"));
}
