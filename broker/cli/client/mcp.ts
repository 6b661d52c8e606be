import { type Command, Option } from "commander";
import type { MenuOptions } from "../../api/mcp/menu.js";
import { NAME_LENGTH_RULE, nameLengthIn } from "../../api/mcp/names.js";
import { currentHome, operatorAddress } from "../../base/home/home.js";
import { isToolPattern, NAME_PATTERN, NAME_RULE } from "../../base/names.js";
import { usageError } from "../terminal/failure.js";
import { clientCommand, connectionOf } from "./connection.js";

interface McpOptions extends MenuOptions {
  readonly as?: string;
}

export function addCommands(program: Command): void {
  clientCommand(program, "mcp")
    .description("serve the tools to an MCP client on stdio, starting the daemon if none runs")
    .option("--as <name>", "call as client:NAME (default: mcp)")
    .addOption(
      new Option("--names <style>", "list tools as namespace__name, or by their dotted ids")
        .choices(["safe", "dotted"])
        .default("safe"),
    )
    .addOption(
      new Option("--schemas <style>", "merge oneOf and its like at the top of an input, or keep them")
        .choices(["flat", "nested"])
        .default("flat"),
    )
    .option(
      "--max-name-length <count>",
      "shorten longer names, for a client that drops their tools",
      parseLength,
    )
    .option("--search", "list only find_tools and call_tool, through which the others are used")
    .option("--tools <patterns>", "offer only these ids, such as 'shelf.*,memory.search'", addPatterns)
    .action(serve);
}

async function serve({ as, ...menu }: McpOptions, command: Command): Promise<void> {
  const { address, token, tls } = connectionOf(command);
  if (as !== undefined && !NAME_PATTERN.test(as)) throw usageError(`--as "${as}": use ${NAME_RULE}`);
  if (as !== undefined && token) throw usageError("--as cannot go with a token, which names its own client");
  const [{ Channel }, { serveOnStdio }, { ensureDaemon, maxPayloadBytesOf }] = await Promise.all([
    import("#sdk/wire/channel"),
    import("../../api/mcp/stdio.js"),
    import("./ensure-daemon.js"),
  ]);
  const home = currentHome();
  const daemon = new Channel(
    address || operatorAddress(home),
    token ? { token, tls } : { as: as ?? "mcp", tls },
  );
  const access = {
    ensureDaemon: async () => (address ? undefined : ensureDaemon(home)),
    maxPayloadBytes: () => maxPayloadBytesOf(address ? undefined : home),
  };
  await serveOnStdio(daemon, access, menu);
  // A daemon that is still starting would keep this process. Open calls end with the connection.
  process.exit();
}

function parseLength(text: string): number {
  const length = nameLengthIn(text);
  if (!length) throw usageError(`--max-name-length is ${NAME_LENGTH_RULE}`);
  return length;
}

function addPatterns(list: string, earlier: string[] = []): string[] {
  const patterns = list.split(/[\s,]+/).filter(Boolean);
  if (patterns.length === 0) throw usageError("--tools is empty");
  for (const pattern of patterns) {
    if (!isToolPattern(pattern)) {
      throw usageError(`--tools "${pattern}" is not a pattern of dotted ids, such as shelf.add or shelf.*`);
    }
  }
  return [...earlier, ...patterns];
}
