import { timestampDate } from "@bufbuild/protobuf/wkt";
import type { Command } from "commander";
import ms from "ms";
import {
  AdminService,
  type DiskUsage,
  type EmbeddingStatus,
  type GetStatusResponse,
  GetStatusResponseSchema,
  type ModelStatus,
  type PluginStatus,
} from "#gen/admin";
import { formatMiB } from "../../base/config/formats.js";
import { parseExact, stringifyExact } from "../../base/json/exact.js";
import { type JsonOption, jsonOption, printMessage } from "../terminal/json.js";
import { oneLine, print, printFields, printTable } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";
import { printPlugins } from "./plugin-view.js";
import { printStacks } from "./stack.js";

const MAX_TOOLS_NAMED = 8;
const MIN_BYTES_NAMED = 1024 * 1024;

export function addCommands(program: Command): void {
  clientCommand(program, "status")
    .description("show the daemon, its stacks, and each plugin's state and health")
    .addOption(jsonOption())
    .action(async ({ json }: JsonOption, command: Command) => {
      const status = await withDaemon(command, (daemon) => daemon.stub(AdminService).getStatus({}));
      await (json ? printMessage(GetStatusResponseSchema, status) : printStatus(status));
    });
}

async function printStatus(status: GetStatusResponse): Promise<void> {
  const { version, protocolVersion, pid, startedAt, plugins, warnings } = status;
  await printFields({
    Daemon: `tenon ${version}, protocol ${protocolVersion}, pid ${pid}`,
    Uptime: startedAt && ms(Math.max(0, Date.now() - timestampDate(startedAt).getTime()), { long: true }),
    Home: status.home,
    Database: status.database,
    Listen: status.listenAddress || undefined,
    HTTP: status.httpUrl || undefined,
    MCP: status.mcpUrl || undefined,
    Core: status.coreId,
    Stack: status.activeStackId ?? "none is active",
    Vectors: status.embedding && describeEmbedding(status.embedding),
    Models: describeModels(status.models),
    Disk: status.disk ? describeDatabase(status.disk) : "is being measured; ask again in a moment",
    Files: status.disk && (largestFirst(status.disk.home) || "under 1 MiB in each folder"),
  });
  await print("");
  await printStacks(status.stacks);
  await print("");
  await printPlugins(plugins);
  await printModelUsage(status.models);
  const remarks = [
    ...plugins.flatMap(detailsOf).map(oneLine),
    ...warnings.map((warning) => `warning: ${warning}`),
  ];
  if (remarks.length > 0) await print(`\n${remarks.join("\n")}`);
}

function describeDatabase({ databaseBytes, databaseFreeBytes = 0n, database }: DiskUsage): string {
  const parts = largestFirst({ ...database, free: databaseFreeBytes });
  return `${formatMiB(Number(databaseBytes))} in the database${parts && ` (${parts})`}`;
}

/** Leaves out what is too small to matter. */
function largestFirst(sizes: Readonly<Record<string, bigint>>): string {
  return Object.entries(sizes)
    .filter(([, bytes]) => bytes >= MIN_BYTES_NAMED)
    .sort(([, a], [, b]) => Number(b - a))
    .map(([name, bytes]) => `${name.replaceAll("_", " ")} ${formatMiB(Number(bytes))}`)
    .join(", ");
}

function describeEmbedding({ model, embedded, waiting, skipped, error }: EmbeddingStatus): string {
  return [
    `${embedded} of ${embedded + waiting + skipped} items embedded with ${model}`,
    skipped > 0 && `${skipped} skipped`,
    error !== "" && `held up: ${error}`,
  ]
    .filter((part) => part !== false)
    .join("; ");
}

/** What is too long for the table. */
function detailsOf({ name, tools, capabilities, statusJson }: PluginStatus): string[] {
  const report = stringifyExact(parseExact(statusJson || "{}"));
  const more = tools.length > MAX_TOOLS_NAMED ? ` and ${tools.length - MAX_TOOLS_NAMED} more` : "";
  return [
    tools.length > 0 && `${name} offers ${tools.slice(0, MAX_TOOLS_NAMED).join(", ")}${more}`,
    capabilities.length > 0 && `${name} has the capabilities ${capabilities.join(", ")}`,
    report !== "{}" && `${name} reports ${report}`,
  ].filter((line) => line !== false);
}

function describeModels({ chatModel, embeddingModel }: Partial<ModelStatus> = {}): string {
  const uses = [chatModel && `${chatModel} for chat`, embeddingModel && `${embeddingModel} for embeddings`];
  return uses.filter(Boolean).join(", ") || "none is configured";
}

/** Prints nothing until a model has been used. */
async function printModelUsage({ usage = [] }: Partial<ModelStatus> = {}): Promise<void> {
  if (usage.length === 0) return;
  await print("");
  await printTable({
    headings: ["CALLER", "MODEL", "REQUESTS", "PROMPT TOKENS", "COMPLETION TOKENS", "TOTAL TOKENS"],
    rows: usage.map((row) =>
      [row.principal, row.model, row.requests, row.promptTokens, row.completionTokens, row.totalTokens].map(
        String,
      ),
    ),
    whenEmpty: "",
  });
}
