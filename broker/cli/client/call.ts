import type { Command } from "commander";
import { ToolService } from "#gen/tools";
import { fromFailure } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import { brokerError } from "../../base/errors.js";
import { parseDurationMs, type StackOption, stackOption } from "../input/options.js";
import { type InputOption, inputOption, readInput } from "../input/tool-input.js";
import { printJsonText } from "../terminal/json.js";
import { note } from "../terminal/output.js";
import { ProgressLine } from "../terminal/progress.js";
import { clientCommand, withDaemon } from "./connection.js";
import { inputSchemaOf } from "./lookup.js";
import { prepareFolder, saveContent } from "./save-content.js";

interface CallOptions extends InputOption, StackOption {
  readonly timeout?: number;
  readonly save?: string;
}

export function addCommands(program: Command): void {
  clientCommand(program, "call")
    .description("call a tool and print its output as JSON")
    .argument("<id>", "the tool, as `tenon tools` lists it")
    .argument("[key=value...]", "input, typed by the tool's schema; repeat a key for a list, a.b=1 to nest")
    .addOption(inputOption())
    .addOption(stackOption())
    .option("--timeout <time>", "give up after this long, such as 30s", parseDurationMs)
    .option("--save <dir>", "write the output's images, audio and files there, and print their paths")
    .action((id: string, args: string[], options: CallOptions, command: Command) =>
      withDaemon(command, (daemon) => call(daemon, id, args, options)),
    );
}

async function call(daemon: Channel, id: string, args: string[], options: CallOptions): Promise<void> {
  const inputJson = await readInput(args, options, () => inputSchemaOf(daemon, id));
  const request = { tool: id, inputJson, stackId: options.stack, timeoutMs: options.timeout };
  if (options.save !== undefined) await prepareFolder(options.save);
  const progress = new ProgressLine();
  try {
    for await (const { body } of daemon.stub(ToolService).streamTool(request)) {
      progress.clear();
      if (body.case === "progress") progress.show(body.value);
      else if (body.case === "outputJson") await printOutput(body.value, options);
      else if (body.case === "failure") throw fromFailure(body.value);
    }
  } finally {
    progress.clear();
  }
}

async function printOutput(json: string, { save }: CallOptions): Promise<void> {
  if (save === undefined) return printJsonText(json);
  const { outputJson, paths, problems } = await saveContent(json, save);
  // The tool has run, so its output is printed even if a part could not be saved.
  await printJsonText(outputJson);
  if (problems.length > 0)
    throw brokerError("CANNOT_WRITE", ["These were printed, but not saved:", ...problems].join("\n  "));
  if (paths.length === 0) note("The output has no image, audio or file to save.");
}
