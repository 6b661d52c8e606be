import { type Command, Option } from "commander";
import { type Tool, ToolSchema, ToolService } from "#gen/tools";
import type { Channel } from "#sdk/wire/channel";
import { brokerError } from "../../base/errors.js";
import { parseExact } from "../../base/json/exact.js";
import { matchesPattern } from "../../base/names.js";
import { didYouMean } from "../../base/nearest.js";
import type { ToolSchemas } from "../../base/typed/mapping.js";
import { parseCount } from "../input/options.js";
import { formatJson, type JsonOption, jsonOption, printMessage, printMessages } from "../terminal/json.js";
import { indented, print, printFields, printTable } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";
import { findTool, listTools } from "./lookup.js";

interface ToolsOptions extends JsonOption {
  readonly proto?: boolean;
  readonly types?: boolean;
  readonly search?: string;
  readonly limit?: number;
}

const NO_TOOLS = "There are no tools. Add a plugin with `tenon plugin add`, or see `tenon status`.";

export function addCommands(program: Command): void {
  clientCommand(program, "tools")
    .description("list the tools, or show one with its schemas and an example call")
    .argument("[id...]", "the tool to show; with --proto or --types, any ids or patterns such as 'shelf.*'")
    .addOption(jsonOption())
    .addOption(
      new Option("--proto", "print the typed gRPC methods as a proto file").conflicts(["json", "types"]),
    )
    .addOption(new Option("--types", "print TypeScript declarations for the SDK's call").conflicts("json"))
    .addOption(
      new Option("--search <text>", "list the tools that suit a task, best first").conflicts([
        "proto",
        "types",
      ]),
    )
    .option("--limit <count>", "with --search: how many at most (default: 5)", parseCount)
    .action(
      async (ids: string[], { json, proto, types, search: query, limit }: ToolsOptions, command: Command) => {
        if (query === undefined && limit !== undefined) command.error("error: --limit goes with --search");
        if (query !== undefined) {
          if (ids.length > 0)
            command.error("error: --search takes no id. Put quotes around a text of several words");
          const { tools } = await withDaemon(command, (daemon) =>
            daemon.stub(ToolService).searchTools({ query, limit }),
          );
          return json ? printMessages(ToolSchema, tools) : printTools(tools, "No tool matches.");
        }
        if (proto || types) {
          const tools = await withDaemon(command, (daemon) => schemasMatching(daemon, ids));
          if (proto) return print((await import("./print-proto.js")).protoOf(tools));
          return print((await import("./print-types.js")).declarationsOf(tools));
        }
        const [id, ...more] = ids;
        if (more.length > 0) command.error("error: only --proto and --types take several ids");
        if (id === undefined) {
          const tools = await withDaemon(command, listTools);
          return json ? printMessages(ToolSchema, tools) : printTools(tools, NO_TOOLS);
        }
        const tool = await withDaemon(command, (daemon) => findTool(daemon, id));
        return json ? printMessage(ToolSchema, tool) : printTool(tool);
      },
    );
}

/** No patterns means every tool. One that matches nothing is an error, since a client would lack its methods. */
async function schemasMatching(daemon: Channel, patterns: readonly string[]): Promise<ToolSchemas[]> {
  const tools = await listTools(daemon);
  const unmatched = patterns.find((pattern) => !tools.some(({ id }) => matchesPattern(pattern, id)));
  if (unmatched !== undefined) {
    const likely = tools.flatMap(({ id }) => [id, `${id.slice(0, id.indexOf("."))}.*`]);
    throw brokerError(
      "TOOL_NOT_FOUND",
      `No tool matches "${unmatched}"${didYouMean(unmatched, new Set(likely))}`,
    );
  }
  return tools
    .filter(({ id }) => patterns.length === 0 || patterns.some((pattern) => matchesPattern(pattern, id)))
    .flatMap(({ id, definition }) => (definition ? [{ ...definition, id }] : []));
}

function printTools(tools: readonly Tool[], whenEmpty: string): Promise<void> {
  return printTable({
    headings: ["TOOL", "PLUGIN", "DESCRIPTION"],
    rows: tools.map(({ id, plugin, definition }) => [id, plugin, summaryOf(definition?.description ?? "")]),
    whenEmpty,
  });
}

async function printTool({ id, plugin, definition }: Tool): Promise<void> {
  if (!definition) return printFields({ Tool: id, Plugin: plugin });
  const { title, category, description, readOnly, idempotent, timeoutMs, minTrust } = definition;
  await printFields({
    Tool: id,
    Title: title,
    Plugin: plugin,
    Category: category,
    Behaviour: [readOnly && "read-only", idempotent && "idempotent", definition.destructive && "destructive"]
      .filter(Boolean)
      .join(", "),
    Timeout: timeoutMs === undefined ? undefined : `${timeoutMs} ms`,
    "Trust needed": minTrust?.toString(),
  });
  if (description) await print(`\n${description.trim()}`);
  await printSchema("Input", definition.inputSchemaJson);
  await printSchema("Output", definition.outputSchemaJson);
  const { exampleCall } = await import("./example.js");
  const { commandLine, faults } = exampleCall(id, definition.inputSchemaJson);
  const heading = faults ? `Example, to be completed (${faults})` : "Example";
  await print(`\n${heading}:\n${indented(commandLine)}`);
}

function printSchema(label: string, schemaJson: string): Promise<void> {
  return print(`\n${label}:\n${indented(schemaJson ? formatJson(parseExact(schemaJson)) : "any object")}`);
}

// Text that continues in lower case is the same sentence, after a line wrap or an abbreviation.
const LINE_END = /\n\s*\n|\n(?!\s*\p{Ll})/u;
const SENTENCE_END = /(?<=[.!?])(?<!\b(?:e\.g|i\.e|vs)\.)\s(?!\s*\p{Ll})|(?<=。)/u;

/** A description's first sentence, or its first line if that ends sooner. */
export function summaryOf(description: string): string {
  const [line = ""] = description.trim().split(LINE_END, 1);
  return line.split(SENTENCE_END, 1)[0]?.trimEnd() ?? "";
}
