import type { Command } from "commander";
import { AdminService, CheckRulesResponseSchema, RuleSchema } from "#gen/admin";
import { type InputOption, inputOption, readInput } from "../input/tool-input.js";
import { type JsonOption, jsonOption, printMessage, printMessages } from "../terminal/json.js";
import { oneLine, print, printTable } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";
import { inputSchemaOf, readPages } from "./lookup.js";

interface CheckOptions extends InputOption, JsonOption {
  readonly as: string;
}

export function addCommands(program: Command): void {
  const group = program.command("rule").description("list and try the rules of config.yaml");

  clientCommand(group, "list")
    .description("list the rules that are in force")
    .addOption(jsonOption())
    .action(async ({ json }: JsonOption, command: Command) => {
      const { items } = await withDaemon(command, (daemon) =>
        readPages(daemon.stub(AdminService).listRules, (page) => page.rules),
      );
      if (json) return printMessages(RuleSchema, items);
      await printTable({
        headings: ["RULE", "TOOLS", "CALLERS", "THEN", "IF", "REASON"],
        rows: items.map((it) => [
          `${it.number}`,
          it.tools.join(),
          it.callers.join(),
          it.decision,
          it.condition,
          it.reason,
        ]),
        whenEmpty: "There are no rules.",
      });
    });

  clientCommand(group, "check")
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
