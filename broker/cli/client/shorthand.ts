import { Command, CommanderError } from "commander";
import { AdminService } from "#gen/admin";
import { Code, TenonError } from "#sdk/errors";
import { amended } from "../../base/errors.js";
import { usageError } from "../terminal/failure.js";
import { addConnectionOptions, withDaemon } from "./connection.js";

/** It is an option, because a new word such as `tenon builtin` could itself be some plugin's command. */
export function addBuiltinOption(program: Command): void {
  program
    .option("--builtin", "run tenon's own command, even if a plugin has one of that name")
    .hook("preAction", (_, command) => {
      const [word] = command.args;
      if (command === program && word !== undefined && program.opts().builtin)
        throw usageError(`There is no built-in command "${word}"; see \`tenon --help\``);
    });
}

/** Whether the arguments run the command `name`, without --builtin, and a running plugin has a command of that name. */
export async function meansPluginCommand(name: string, args: readonly string[]): Promise<boolean> {
  const line = new Command()
    .passThroughOptions()
    .exitOverride()
    .configureOutput({ outputError: () => {} });
  addConnectionOptions(line);
  addBuiltinOption(line);
  try {
    const [word] = line.parseOptions([...args]).operands;
    if (word !== name || line.opts().builtin) return false;
    const { plugins } = await withDaemon(line, (daemon) => daemon.stub(AdminService).listPlugins({}));
    return plugins.some(({ commands }) => commands.some((command) => command.name === name));
  } catch (thrown) {
    // The program parses the same arguments next, and reports what is wrong with them.
    if (thrown instanceof CommanderError) return false;
    const error = TenonError.from(thrown);
    if (runsNoPluginCommands(error)) return false;
    // A guess could run a command that the user never meant.
    const advice = `It is not known whether a plugin has the command "${name}". For tenon's own, run \`tenon --builtin ${name}\`.`;
    throw amended(error, { message: `${error.message}\n${advice}` });
  }
}

/** Only the operator of a running daemon can run a plugin's command. */
function runsNoPluginCommands({ reason, code }: TenonError): boolean {
  return (
    reason === "NO_DAEMON" || [Code.PermissionDenied, Code.Unauthenticated, Code.Unimplemented].includes(code)
  );
}
