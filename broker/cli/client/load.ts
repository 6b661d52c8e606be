import type { Command } from "commander";
import { LoadFormat, MemoryService } from "#gen/memory";
import { parseCount, type StackOption, stackOption } from "../input/options.js";
import { type JsonOption, jsonOption, printJsonText } from "../terminal/json.js";
import { note, oneLine, print } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";

interface LoadOptions extends StackOption, JsonOption {
  readonly budget?: number;
}

export function addCommands(program: Command): void {
  clientCommand(program, "load")
    .description("print working memory, as Markdown for a prompt")
    .option("--budget <tokens>", "the most that it may take (default: 8000)", parseCount)
    .addOption(stackOption())
    .addOption(jsonOption())
    .action(async ({ budget, stack, json }: LoadOptions, command: Command) => {
      const format = json ? LoadFormat.JSON : LoadFormat.MARKDOWN;
      const { text, stackId, missingParts } = await withDaemon(command, (daemon) =>
        daemon.stub(MemoryService).loadMemory({ budget, format, stackId: stack }),
      );
      await (json ? printJsonText(text) : print(text.trimEnd()));
      if (stackId === undefined) note("No stack is active, so no memories were read. Name one with --stack.");
      for (const { plugin, message } of missingParts) {
        note(`warning: The part of ${plugin} was left out: ${oneLine(message)}`);
      }
    });
}
