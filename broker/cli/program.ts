import { Command } from "commander";
import { VERSION } from "../base/version.js";
import { addConnectionOptions } from "./client/connection.js";
import { reportFailure } from "./terminal/failure.js";
import { endQuietlyOnClosedPipe, note } from "./terminal/output.js";

export type Group = () => Promise<{ addCommands(program: Command): void }>;

/** Runs the command line, knowing the commands of these groups. */
export async function runProgram(groups: readonly Group[]): Promise<void> {
  const program = new Command("tenon")
    .description("Run plugins written in any language, and call their tools")
    .version(VERSION)
    .configureHelp({
      subcommandTerm: (command) => `${command.name()} ${command.usage().replace(/\[options\] ?/, "")}`,
    })
    .configureOutput({ outputError: (text) => note(text.trimEnd()) })
    .enablePositionalOptions()
    .exitOverride();
  for (const load of groups) (await load()).addCommands(program);
  addConnectionOptions(program);
  endQuietlyOnClosedPipe();
  try {
    await program.parseAsync();
  } catch (error) {
    // Not process.exit, which would cut off output that a slow reader has not taken yet.
    process.exitCode = reportFailure(error);
  }
}
