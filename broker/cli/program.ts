import { Command } from "commander";
import { VERSION } from "../version.js";
import { addConnectionOptions } from "./connection.js";
import { note } from "./output.js";

type Group = () => Promise<{ addCommands(program: Command): void }>;

/** In the order of the help. Each adds the command of its name, but for `daemon`. */
const GROUPS: Readonly<Record<string, Group>> = {
  daemon: () => import("./commands/daemon.js"),
  status: () => import("./commands/status.js"),
  doctor: () => import("./commands/doctor.js"),
  database: () => import("./commands/database.js"),
  tools: () => import("./commands/tools.js"),
  call: () => import("./commands/call.js"),
  mcp: () => import("./commands/mcp.js"),
  operation: () => import("./commands/operation.js"),
  workflow: () => import("./commands/workflow.js"),
  plugin: () => import("./commands/plugin.js"),
  config: () => import("./commands/config.js"),
  secret: () => import("./commands/secret.js"),
  token: () => import("./commands/token.js"),
  calls: () => import("./commands/calls.js"),
  audit: () => import("./commands/audit.js"),
  load: () => import("./commands/load.js"),
  stack: () => import("./commands/stack.js"),
  memory: () => import("./commands/memory.js"),
  search: () => import("./commands/search.js"),
  trust: () => import("./commands/trust.js"),
  import: () => import("./commands/import.js"),
  document: () => import("./commands/document.js"),
  graph: () => import("./commands/graph.js"),
};
const DAEMON_COMMANDS = ["serve", "start", "stop", "address"];

/** When the first argument names a command, only its group is loaded, which saves a quarter of a call's time. */
export async function programFor(firstArgument = ""): Promise<Command> {
  const program = new Command("tenon")
    .description("Run plugins written in any language, and call their tools")
    .version(VERSION)
    .configureHelp({
      subcommandTerm: (command) => `${command.name()} ${command.usage().replace(/\[options\] ?/, "")}`,
    })
    .configureOutput({ outputError: (text) => note(text.trimEnd()) })
    .enablePositionalOptions()
    .exitOverride();
  const name = DAEMON_COMMANDS.includes(firstArgument) ? "daemon" : firstArgument;
  const only = firstArgument !== "daemon" && Object.hasOwn(GROUPS, name) ? GROUPS[name] : undefined;
  for (const load of only ? [only] : Object.values(GROUPS)) (await load()).addCommands(program);
  addConnectionOptions(program);
  if (!only) (await import("./commands/plugin-run.js")).addShortForm(program);
  return program;
}
