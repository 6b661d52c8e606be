import type { Command } from "commander";
import { AdminService, type WithheldTool } from "#gen/admin";
import { print, printableJson } from "../terminal/output.js";
import { confirm, type YesOption } from "../terminal/prompt.js";
import { clientCommand, withDaemon } from "./connection.js";

export function addAcceptCommand(plugin: Command): void {
  clientCommand(plugin, "accept <name>")
    .description("show how the tools of a plugin with pin_tools have changed, and let them be used")
    .option("--yes", "on a terminal, accept without asking")
    .action((name: string, options: YesOption, command: Command) =>
      withDaemon(command, async (daemon) => {
        const admin = daemon.stub(AdminService);
        const { tools } = await admin.listWithheldTools({ name });
        if (tools.length === 0) return print(`No tool of ${name} is withheld`);
        for (const tool of tools) await print(difference(tool));
        if (process.stdin.isTTY) await confirm("Callers would get these tools as they are now.", options);
        await admin.acceptTools({ name, digests: tools.map(({ digest }) => digest) });
        await print(`Accepted ${tools.map(({ id }) => id).join(", ")}`);
      }),
    );
}

/** Values are shown as JSON, so that no text can hide behind a line break or an invisible character. */
function difference({ id, pinnedJson, presentJson }: WithheldTool): string {
  const [before, after] = [JSON.parse(pinnedJson || "{}"), JSON.parse(presentJson)];
  const spell = (value: unknown): string =>
    printableJson(JSON.stringify(value)).replace(
      /\p{Cf}/gu,
      (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`,
    );
  const lines = Object.keys({ ...before, ...after })
    .filter((key) => JSON.stringify(before[key]) !== JSON.stringify(after[key]))
    .flatMap((key) => [
      key in before && `  - ${key}: ${spell(before[key])}`,
      key in after && `  + ${key}: ${spell(after[key])}`,
    ]);
  return [`${id} ${pinnedJson ? "has changed" : "is new"}`, ...lines.filter(Boolean)].join("\n");
}
