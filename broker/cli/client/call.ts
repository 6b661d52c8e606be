import type { Command } from "commander";
import { ToolService } from "#gen/tools";
import { fromFailure } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import { parseDurationMs, type StackOption, stackOption } from "../input/options.js";
import { type InputOption, inputOption, readInput } from "../input/tool-input.js";
import { printJsonText } from "../terminal/json.js";
import { ProgressLine } from "../terminal/progress.js";
import { clientCommand, withDaemon } from "./connection.js";
import { inputSchemaOf } from "./lookup.js";

interface CallOptions extends InputOption, StackOption {
  readonly timeout?: number;
}

export function addCommands(program: Command): void {
  clientCommand(program, "call")
    .description("call a tool and print its output as JSON")
    .argument("<id>", "the tool, as `tenon tools` lists it")
    .argument("[key=value...]", "input, typed by the tool's schema; repeat a key for a list, a.b=1 to nest")
    .addOption(inputOption())
    .addOption(stackOption())
    .option("--timeout <time>", "give up after this long, such as 30s", parseDurationMs)
    .action((id: string, args: string[], options: CallOptions, command: Command) =>
      withDaemon(command, (daemon) => call(daemon, id, args, options)),
    );
}

async function call(daemon: Channel, id: string, args: string[], options: CallOptions): Promise<void> {
  const inputJson = await readInput(args, options, () => inputSchemaOf(daemon, id));
  const request = { tool: id, inputJson, stackId: options.stack, timeoutMs: options.timeout };
  const progress = new ProgressLine();
  try {
    for await (const { body } of daemon.stub(ToolService).streamTool(request)) {
      progress.clear();
      if (body.case === "progress") progress.show(body.value);
      else if (body.case === "outputJson") await printJsonText(body.value);
      else if (body.case === "failure") throw fromFailure(body.value);
    }
  } finally {
    progress.clear();
  }
}
