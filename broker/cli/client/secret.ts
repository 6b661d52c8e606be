import type { Command } from "commander";
import { AdminService, SecretNameSchema } from "#gen/admin";
import type { Channel } from "#sdk/wire/channel";
import { readText } from "../input/tool-input.js";
import { usageError } from "../terminal/failure.js";
import { type JsonOption, jsonOption, printMessages } from "../terminal/json.js";
import { note, print, printTable } from "../terminal/output.js";
import { ask } from "../terminal/prompt.js";
import { clientCommand, withDaemon } from "./connection.js";
import { findPlugin } from "./lookup.js";

export function addCommands(program: Command): void {
  const secret = program.command("secret").description("give a plugin or a workflow a secret");

  clientCommand(secret, "set <plugin> <key>")
    .description("read a secret from stdin or a hidden prompt; the daemon holds it until it stops")
    .option("--keep", "store it encrypted, so that it outlasts the daemon")
    // Commander's own refusals would repeat the secret.
    .allowExcessArguments()
    .allowUnknownOption()
    .action(async (name: string, key: string, { keep }: { keep?: boolean }, command: Command) => {
      if (command.args.length > 2 || key.includes("=") || key.startsWith("-")) {
        throw usageError(
          "Give only the plugin and the key. A secret is never an argument, which other users and the " +
            "shell's history would see: pipe it in, or type it at the prompt.",
        );
      }
      await withDaemon(command, async (daemon) => {
        // Fails before the user has typed anything.
        if (!name.startsWith("workflow.")) await findPlugin(daemon, name);
        await daemon.stub(AdminService).setPluginSecret({ name, key, keep, value: await readSecret(key) });
      });
      await print(`Set ${key} for ${name}, ${keep ? "and kept it" : "until the daemon stops"}`);
    });

  clientCommand(secret, "list")
    .description("list the names of the secrets that were set")
    .argument("[plugin]", "only this plugin's, or those of workflow.NAME")
    .addOption(jsonOption())
    .action(async (name: string | undefined, { json }: JsonOption, command: Command) => {
      const [{ secrets }, missing] = await withDaemon(command, (daemon) =>
        Promise.all([daemon.stub(AdminService).listSecrets({ name }), name ? missingKeys(daemon, name) : []]),
      );
      if (missing.length > 0)
        note(`warning: the manifest of ${name} names secrets that are not set: ${missing.join(", ")}`);
      if (json) return printMessages(SecretNameSchema, secrets);
      await printTable({
        headings: ["FOR", "KEY", "LASTS", "PROBLEM"],
        rows: secrets.map(({ name, key, kept, problem }) => [
          name,
          key,
          kept ? "kept" : "until the daemon stops",
          problem,
        ]),
        whenEmpty: "No secret was set.",
      });
    });

  clientCommand(secret, "delete <plugin> <key>")
    .description("delete a secret that was set, kept or not")
    .action(async (name: string, key: string, _, command: Command) => {
      await withDaemon(command, (daemon) => daemon.stub(AdminService).deleteSecret({ name, key }));
      await print(`Deleted ${key} of ${name}`);
    });

  clientCommand(secret, "rotate-key")
    .description("encrypt every kept secret with a new key")
    .action(async (_, command: Command) => {
      const { secrets, place } = await withDaemon(command, (daemon) =>
        daemon.stub(AdminService).rotateSecretKey({}),
      );
      await print(
        `Encrypted ${secrets} ${secrets === 1 ? "secret" : "secrets"} with the new key in ${place}. Earlier backups need the old key`,
      );
    });
}

/** A workflow has no manifest, and a plugin's may be broken or gone, none of which should hide the secrets that are set. */
function missingKeys(daemon: Channel, name: string): Promise<string[]> {
  return daemon
    .stub(AdminService)
    .getPluginConfig({ name })
    .then(
      ({ secrets }) => secrets.flatMap(({ key, origin }) => (origin === "missing" ? [key] : [])),
      () => [],
    );
}

export async function readSecret(key: string): Promise<string> {
  const value = process.stdin.isTTY
    ? await ask(`Value of ${key}: `, { hidden: true })
    : (await readText("-")).replace(/\r?\n$/, "");
  if (value === "") throw usageError("The secret is empty, so nothing was set");
  return value;
}
