import { Command } from "commander";
import { VERSION } from "../version.js";
import { addAuditCommand } from "./commands/audit.js";
import { addCallCommand } from "./commands/call.js";
import { addCallsCommand } from "./commands/calls.js";
import { addConfigCommands } from "./commands/config.js";
import { addDaemonCommands } from "./commands/daemon.js";
import { addDatabaseCommands } from "./commands/database.js";
import { addDoctorCommand } from "./commands/doctor.js";
import { addDocumentCommands } from "./commands/document.js";
import { addGraphCommands } from "./commands/graph.js";
import { addImportCommand } from "./commands/import.js";
import { addLoadCommand } from "./commands/load.js";
import { addMcpCommand } from "./commands/mcp.js";
import { addMemoryCommands } from "./commands/memory.js";
import { addOperationCommands } from "./commands/operation.js";
import { addPluginCommands } from "./commands/plugin.js";
import { addShortForm } from "./commands/plugin-run.js";
import { addSearchCommand } from "./commands/search.js";
import { addSecretCommands } from "./commands/secret.js";
import { addStackCommands } from "./commands/stack.js";
import { addStatusCommand } from "./commands/status.js";
import { addTokenCommands } from "./commands/token.js";
import { addToolsCommand } from "./commands/tools.js";
import { addTrustCommands } from "./commands/trust.js";
import { addWorkflowCommands } from "./commands/workflow.js";
import { addConnectionOptions } from "./connection.js";
import { reportFailure } from "./failure.js";
import { endQuietlyOnClosedPipe, note } from "./output.js";

/** In the order of the help. Every command pays for what these files import, so keep that light. */
const COMMAND_GROUPS: readonly ((program: Command) => void)[] = [
  addDaemonCommands,
  addStatusCommand,
  addDoctorCommand,
  addDatabaseCommands,
  addToolsCommand,
  addCallCommand,
  addMcpCommand,
  addOperationCommands,
  addWorkflowCommands,
  addPluginCommands,
  addConfigCommands,
  addSecretCommands,
  addTokenCommands,
  addCallsCommand,
  addAuditCommand,
  addLoadCommand,
  addStackCommands,
  addMemoryCommands,
  addSearchCommand,
  addTrustCommands,
  addImportCommand,
  addDocumentCommands,
  addGraphCommands,
];

const program = new Command("tenon")
  .description("Run plugins written in any language, and call their tools")
  .version(VERSION)
  .configureHelp({
    subcommandTerm: (command) => `${command.name()} ${command.usage().replace(/\[options\] ?/, "")}`,
  })
  .configureOutput({ outputError: (text) => note(text.trimEnd()) })
  .enablePositionalOptions()
  .exitOverride();

for (const addCommands of COMMAND_GROUPS) addCommands(program);
addConnectionOptions(program);
addShortForm(program);
endQuietlyOnClosedPipe();

try {
  await program.parseAsync();
} catch (error) {
  // Not process.exit, which would cut off output that a slow reader has not taken yet.
  process.exitCode = reportFailure(error);
}
