import type { Command } from "commander";
import { AdminService, PluginStatusSchema } from "#gen/admin";
import { clientCommand, withDaemon } from "../connection.js";
import { parseCount } from "../input/parsers.js";
import { type JsonOption, jsonOption, printMessages } from "../json-output.js";
import { print } from "../output.js";
import { printPlugins } from "../plugin-view.js";
import { addAuthoringCommands } from "./plugin-authoring.js";
import { addLifecycleCommands } from "./plugin-lifecycle.js";
import { addRunCommand } from "./plugin-run.js";

interface LogsOptions {
  readonly lines?: number;
  readonly follow?: boolean;
}

export function addCommands(program: Command): void {
  const plugin = program.command("plugin").description("list, add, reload and remove plugins");

  clientCommand(plugin, "list")
    .description("list the plugins, loaded or not")
    .addOption(jsonOption())
    .action(async ({ json }: JsonOption, command: Command) => {
      const { plugins } = await withDaemon(command, (daemon) => daemon.stub(AdminService).listPlugins({}));
      await (json ? printMessages(PluginStatusSchema, plugins) : printPlugins(plugins));
    });

  addLifecycleCommands(plugin);

  clientCommand(plugin, "logs <name>")
    .description("print what a plugin has logged")
    .option("-n, --lines <count>", "how many of the last lines (default: 100)", parseCount)
    .option("-f, --follow", "go on printing new lines")
    .action((name: string, { lines, follow }: LogsOptions, command: Command) =>
      withDaemon(command, async (daemon) => {
        for await (const batch of daemon.stub(AdminService).readPluginLog({ name, lines, follow })) {
          if (batch.lines.length > 0) await print(batch.lines.join("\n"));
        }
      }),
    );

  addRunCommand(plugin);
  addAuthoringCommands(plugin);
}
