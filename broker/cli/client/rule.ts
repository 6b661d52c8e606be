import type { Command } from "commander";
import { AdminService, CheckRulesResponseSchema } from "#gen/admin";
import { type InputOption, inputOption, readInput } from "../input/tool-input.js";
import { type JsonOption, jsonOption, printMessage } from "../terminal/json.js";
import { oneLine, print } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";
import { inputSchemaOf } from "./lookup.js";

interface CheckOptions extends InputOption, JsonOption {
  readonly as: string;
}

export function addCommands(program: Command): void {
  clientCommand(program.command("rule").description("try the rules of config.yaml"), "check")
    .description("say which rule would decide a call, and call nothing")
    .argument("<id>", "the tool, as `tenon tools` lists it")
    .argument("[key=value...]", "input, as for `tenon call`")
    .addOption(inputOption())
    .option("--as <name>", "a client's name, or a principal such as plugin:shelf", "operator")
    .addOption(jsonOption())
    .action(async (tool: string, args: string[], options: CheckOptions, command: Command) => {
      const caller =
        options.as === "operator" || options.as.includes(":") ? options.as : `client:${options.as}`;
      const verdict = await withDaemon(command, async (daemon) => {
        const inputJson = await readInput(args, options, () => inputSchemaOf(daemon, tool));
        return daemon.stub(AdminService).checkRules({ tool, inputJson, caller });
      });
      if (options.json) return printMessage(CheckRulesResponseSchema, verdict);
      const { rule, decision, reason } = verdict;
      await print(
        rule === 0
          ? "allow: no rule matches"
          : oneLine(`${decision}: by rule ${rule}${reason && `. ${reason}`}`),
      );
    });
}
