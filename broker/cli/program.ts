import { Command } from "commander";
import { VERSION } from "../base/version.js";
import { addConnectionOptions } from "./client/connection.js";
import { HELP } from "./help.js";
import { reportFailure } from "./terminal/failure.js";
import { endQuietlyOnClosedPipe, note } from "./terminal/output.js";

/** Loads some commands. `args` are those of the command line that is about to be parsed. */
export type Group = (args?: readonly string[]) => Promise<{ addCommands(program: Command): void }>;

/** Runs the command line, knowing the commands of these groups. */
export async function runProgram(groups: readonly Group[]): Promise<void> {
  const program = new Command("tenon")
    .description("Run plugins written in any language, and call their tools")
    .version(VERSION)
    .configureHelp(HELP)
    .configureOutput({ outputError: (text) => note(text.trimEnd()) })
    .enablePositionalOptions()
    .exitOverride();
  endQuietlyOnClosedPipe();
  try {
    for (const load of groups) (await load(process.argv.slice(2))).addCommands(program);
    addConnectionOptions(program);
    await program.parseAsync();
  } catch (error) {
    // Not process.exit, which would cut off output that a slow reader has not taken yet.
    process.exitCode = reportFailure(error);
  }
}
