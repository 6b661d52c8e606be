import type { Command } from "commander";
import { AdminService } from "#gen/admin";
import { readText } from "../input/tool-input.js";
import { usageError } from "../terminal/failure.js";
import { print } from "../terminal/output.js";
import { ask } from "../terminal/prompt.js";
import { clientCommand, withDaemon } from "./connection.js";
import { findPlugin } from "./lookup.js";

export function addCommands(program: Command): void {
  const secret = program.command("secret").description("give a plugin a secret");

  clientCommand(secret, "set <plugin> <key>")
    .description("read a secret from stdin or a hidden prompt; the daemon holds it until it stops")
    // Commander's own refusals would repeat the secret.
    .allowExcessArguments()
    .allowUnknownOption()
    .action(async (name: string, key: string, _, command: Command) => {
      if (command.args.length > 2 || key.includes("=") || key.startsWith("-")) {
        throw usageError(
          "Give only the plugin and the key. A secret is never an argument, which other users and the " +
            "shell's history would see: pipe it in, or type it at the prompt.",
        );
      }
      await withDaemon(command, async (daemon) => {
        // Fails before the user has typed anything.
        await findPlugin(daemon, name);
        await daemon.stub(AdminService).setPluginSecret({ name, key, value: await readSecret(key) });
      });
      await print(`Set ${key} for ${name}, until the daemon stops`);
    });
}

async function readSecret(key: string): Promise<string> {
  const value = process.stdin.isTTY
    ? await ask(`Value of ${key}: `, { hidden: true })
    : (await readText("-")).replace(/\r?\n$/, "");
  if (value === "") throw usageError("The secret is empty, so nothing was set");
  return value;
}
