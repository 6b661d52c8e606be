import { create } from "@bufbuild/protobuf";
import type { Command } from "commander";
import { ProgressSchema } from "#gen/tools";
import { currentHome } from "../../base/home/home.js";
import { usageError } from "../terminal/failure.js";
import { type JsonOption, jsonOption, printJson } from "../terminal/json.js";
import { print, printTable } from "../terminal/output.js";
import { ProgressLine } from "../terminal/progress.js";

const PROGRESS_INTERVAL_MS = 1000;

export function addCommands(program: Command): void {
  program
    .command("database")
    .description("move from SQLite to PostgreSQL")
    .command("copy")
    .description("copy this home's SQLite database into a new PostgreSQL database")
    .argument("[url]", "postgres://…; by default TENON_DATABASE, or else `database` in config.yaml")
    .addOption(jsonOption())
    .action(copy);
}

async function copy(given: string | undefined, { json }: JsonOption): Promise<void> {
  const url = await targetUrl(given);
  const { copyHome } = await import("../../store/copy/copy.js");
  const line = new ProgressLine();
  let due = 0;
  const { database, copied } = await copyHome(currentHome(), url, (done, total, message) => {
    if (performance.now() < due && done < total) return;
    due = performance.now() + PROGRESS_INTERVAL_MS;
    line.show(create(ProgressSchema, { done, total, message }));
  }).finally(() => line.clear());

  if (json) return printJson({ database, copied });
  await printTable({
    headings: ["COPIED", "ROWS"],
    rows: copied.filter(({ rows }) => rows > 0).map(({ name, rows }) => [name, `${rows}`]),
    whenEmpty: "",
  });
  await print(
    `\nEvery count matches in ${database}. A daemon uses it once TENON_DATABASE or config.yaml names it`,
  );
}

async function targetUrl(given: string | undefined): Promise<string> {
  if (given !== undefined) {
    const fault = (await import("../../base/config/formats.js")).databaseUrlFault(given);
    if (fault) throw usageError(`The database ${fault}`);
    return given;
  }
  return (await import("../../base/config/config.js")).Config.load(currentHome()).database;
}
