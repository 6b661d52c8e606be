import type { Command } from "commander";
import { ArchiveService } from "#gen/archive";
import { clientCommand, withDaemon } from "./connection.js";
import { save } from "./save-file.js";

export function addCommands(program: Command): void {
  clientCommand(program, "backup")
    .description(
      "save the running home: database, config, plugins and their data, but not the key to its secrets",
    )
    .argument("<file>", "where to save it, such as home.tgz; - is standard output")
    .option("--force", "replace the file if it exists")
    .action((file: string, options: { force?: boolean }, command: Command) =>
      withDaemon(command, (daemon) => save(daemon.stub(ArchiveService).backUpHome({}), file, options)),
    );
}
