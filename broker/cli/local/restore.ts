import { open } from "node:fs/promises";
import type { Command } from "commander";
import { messageOf } from "#sdk/errors";
import { currentHome, homeAt } from "../../base/home/home.js";
import { sourceName } from "../input/tool-input.js";
import { usageError } from "../terminal/failure.js";
import { type JsonOption, jsonOption, printJson } from "../terminal/json.js";
import { oneLine, print } from "../terminal/output.js";

export function addCommands(program: Command): void {
  program
    .command("restore")
    .description("make a working home of a backup, and say what it could not bring")
    .argument("<file>", "from `tenon backup`; - is standard input")
    .argument("[folder]", "a new or empty folder; by default TENON_HOME, or else ~/.tenon")
    .addOption(jsonOption())
    .action(restore);
}

async function restore(file: string, folder: string | undefined, { json }: JsonOption): Promise<void> {
  const home = folder === undefined ? currentHome() : homeAt(folder);
  const cannotRead = (error: unknown): never => {
    throw usageError(`Cannot read ${file}: ${messageOf(error)}`);
  };
  const input = file === "-" ? process.stdin : (await open(file).catch(cannotRead)).createReadStream();
  const [{ unpackBackup }, { settleIn }] = await Promise.all([
    import("../../store/backup/restore.js"),
    import("./restored-home.js"),
  ]);
  const restored = await unpackBackup(input, sourceName(file), home);
  const notes = await settleIn(home, restored);
  if (json) return printJson({ home: home.root, created_at: restored.manifest.createdAt, notes });
  await print(`Restored the backup of ${restored.manifest.createdAt} into ${home.root}`);
  for (const text of notes) await print(`- ${oneLine(text)}`);
  await print(
    `Start it with: ${home.root === currentHome().root ? "" : `TENON_HOME=${home.root} `}tenon start`,
  );
}
