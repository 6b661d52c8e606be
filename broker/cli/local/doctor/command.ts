import type { Command } from "commander";
import type { Finding } from "../../../base/finding.js";
import { currentHome } from "../../../base/home/home.js";
import { type JsonOption, jsonOption, printJson } from "../../terminal/json.js";
import { oneLine, print } from "../../terminal/output.js";

const COLUMN = 10;

export function addCommands(program: Command): void {
  program
    .command("doctor")
    .description("check the home, config, database, toolchains and sandbox")
    .addOption(jsonOption())
    .action(async ({ json }: JsonOption) => {
      const { examine } = await import("./doctor.js");
      const findings = await examine(currentHome());
      const ok = findings.every(({ status }) => status !== "fault");
      await (json ? printJson({ ok, findings }) : print(findings.map(describe).join("\n")));
      if (!ok) process.exitCode = 1;
    });
}

/** Not a table, which would cut a long message at the terminal's edge. */
function describe({ status, check, message, remedy }: Finding): string {
  const line = status.padEnd(COLUMN) + check.padEnd(COLUMN) + oneLine(message);
  return remedy ? `${line}\n${" ".repeat(2 * COLUMN)}Remedy: ${oneLine(remedy)}` : line;
}
