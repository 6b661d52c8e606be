import type { Command } from "commander";
import { FireTriggerResponseSchema, type Trigger, TriggerSchema, TriggerService } from "#gen/triggers";
import { parseLimit } from "../input/options.js";
import { type JsonOption, jsonOption, printMessage, printMessages } from "../terminal/json.js";
import { formatTime, oneLine, print, printTable } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";

interface FireOptions extends JsonOption {
  readonly event?: string;
}

export function addCommands(program: Command): void {
  const trigger = program
    .command("trigger")
    .description("see and steer the schedules, events and webhooks that run workflows");

  clientCommand(trigger, "list")
    .description("list the triggers, each with its next and last firing")
    .argument("[workflow]", "only this workflow's")
    .addOption(jsonOption())
    .action(async (workflow: string | undefined, { json }: JsonOption, command: Command) => {
      const { triggers } = await withDaemon(command, (daemon) =>
        daemon.stub(TriggerService).listTriggers({ workflow: bare(workflow) }),
      );
      await (json ? printMessages(TriggerSchema, triggers) : printTriggers(triggers));
    });
  clientCommand(trigger, "pause")
    .description("stop a workflow's triggers; what would have fired meanwhile never does")
    .argument("<workflow>")
    .action(async (name: string, _, command: Command) => {
      await withDaemon(command, (daemon) => daemon.stub(TriggerService).pauseTriggers({ name: bare(name) }));
      await print(`Paused the triggers of ${bare(name)}`);
    });
  clientCommand(trigger, "resume")
    .description("let a workflow's triggers fire again")
    .argument("<workflow>")
    .action(async (name: string, _, command: Command) => {
      await withDaemon(command, (daemon) => daemon.stub(TriggerService).resumeTriggers({ name: bare(name) }));
      await print(`Resumed the triggers of ${bare(name)}`);
    });
  clientCommand(trigger, "fire")
    .description("start a run as a trigger would, and print its id")
    .argument("<workflow>")
    .argument("[number]", "which trigger, as `tenon trigger list` numbers them", parseLimit, 1)
    .option("--event <json>", 'what the event tells, such as \'{"body": {"title": "Hello"}}\'')
    .addOption(jsonOption())
    .action(async (name: string, number: number, { event, json }: FireOptions, command: Command) => {
      const request = { name: bare(name), number, eventJson: event };
      const fired = await withDaemon(command, (daemon) => daemon.stub(TriggerService).fireTrigger(request));
      await (json ? printMessage(FireTriggerResponseSchema, fired) : print(fired.runId));
    });
}

/** A workflow also goes by its tool's id, and by its principal's. */
function bare(name = ""): string {
  return name.replace(/^(workflow\.|trigger:)/, "");
}

async function printTriggers(triggers: readonly Trigger[]): Promise<void> {
  await printTable({
    headings: ["WORKFLOW", "NUMBER", "KIND", "ON", "NEXT", "LAST", "LAST RUN"],
    rows: triggers.map(({ workflow, number, kind, source, paused, nextAt, lastAt, lastRunId }) => [
      ...[workflow, `${number}`, kind, source],
      ...[paused ? "paused" : formatTime(nextAt), formatTime(lastAt), lastRunId],
    ]),
    whenEmpty: "No triggers. They are written under `on` in a workflow, and act once that is added.",
  });
  const problems = triggers
    .filter(({ problem }) => problem)
    .map(({ workflow, number, problem, problemAt }) =>
      oneLine(`${workflow} ${number} started no run at ${formatTime(problemAt)}: ${problem}`),
    );
  if (problems.length > 0) await print(`\n${problems.join("\n")}`);
}
