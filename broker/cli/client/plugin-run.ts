import type { Command } from "commander";
import { AdminService } from "#gen/admin";
import { TenonError } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import { didYouMean } from "../../base/nearest.js";
import { usageError } from "../terminal/failure.js";
import { printTable, write } from "../terminal/output.js";
import { ProgressLine } from "../terminal/progress.js";
import { clientCommand, withDaemon } from "./connection.js";
import { findPlugin } from "./lookup.js";

export function addRunCommand(plugin: Command): void {
  clientCommand(plugin, "run")
    .description("run a command that a plugin adds, or list its commands")
    .argument("<name>", "the plugin")
    .argument("[command]", "its command")
    .argument("[args...]", "passed on as they are, --help too")
    .passThroughOptions()
    .action((name: string, word: string | undefined, args: string[], _, command: Command) =>
      withDaemon(command, (daemon) =>
        word === undefined || word === "--help" ? listCommands(daemon, name) : run(daemon, name, word, args),
      ),
    );
}

/** Takes any word that is none of tenon's own commands for a plugin's. */
export function addShortForm(program: Command): void {
  program
    .usage("[options] <command> [args...]")
    .argument("[command]")
    .argument("[args...]")
    .passThroughOptions()
    .helpCommand(true)
    .addHelpText("after", "\nPlugins add commands of their own; `tenon plugin run NAME` lists them.")
    .action(async (word: string | undefined, args: string[]) => {
      if (word === undefined) return program.help({ error: true });
      const ownCommands = program.commands.map((command) => command.name());
      try {
        await withDaemon(program, async (daemon) =>
          run(daemon, await ownerOf(daemon, word, ownCommands), word, args),
        );
      } catch (error) {
        if (!(error instanceof TenonError && error.reason === "NO_DAEMON")) throw error;
        const hint = `A plugin's command needs the daemon. ${error.message}`;
        throw usageError(`${unknownCommand(word, ownCommands)}\n${hint}`);
      }
    });
}

async function ownerOf(daemon: Channel, word: string, ownCommands: readonly string[]): Promise<string> {
  const { plugins } = await daemon.stub(AdminService).listPlugins({});
  const owners = plugins.filter(({ commands }) => commands.some(({ name }) => name === word));
  const [owner, ...others] = owners;
  if (!owner) {
    const offered = plugins.flatMap(({ commands }) => commands.map(({ name }) => name));
    throw usageError(unknownCommand(word, [...ownCommands, ...offered]));
  }
  if (others.length === 0) return owner.name;
  const forms = owners.map(({ name }) => `  tenon plugin run ${name} ${word}`);
  throw usageError([`Several plugins have the command "${word}". Choose one:`, ...forms].join("\n"));
}

function unknownCommand(word: string, known: string[]): string {
  return `There is no command "${word}"${didYouMean(word, known) || "; see `tenon --help`"}`;
}

async function listCommands(daemon: Channel, name: string): Promise<void> {
  const { commands, state } = await findPlugin(daemon, name);
  await printTable({
    headings: ["COMMAND", "SUMMARY"],
    rows: commands.map((command) => [command.name, command.summary]),
    whenEmpty: `${name} is ${state} and offers no commands.`,
  });
}

/** The output is the command's own, so it passes byte for byte. */
async function run(daemon: Channel, plugin: string, command: string, args: string[]): Promise<void> {
  const request = { plugin, command, args, workingDirectory: process.cwd() };
  const progress = new ProgressLine();
  try {
    for await (const { body } of daemon.stub(AdminService).runPluginCommand(request)) {
      progress.clear();
      if (body.case === "progress") progress.show(body.value);
      else if (body.case === "output") {
        await write(process.stdout, body.value.stdout);
        await write(process.stderr, body.value.stderr);
      } else if (body.case === "exitCode") {
        // A process keeps only eight bits, which would turn 256 into success.
        process.exitCode = body.value >= 0 && body.value <= 255 ? body.value : 1;
      }
    }
  } finally {
    progress.clear();
  }
}
