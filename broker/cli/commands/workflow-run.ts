import type { Command } from "commander";
import type { Operation } from "#gen/operations";
import { WorkflowService } from "#gen/workflows";
import { Code, fromFailure, TenonError } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import { NAME_PATTERN } from "../../base/names.js";
import { clientCommand, withDaemon } from "../connection.js";
import { usageError } from "../failure.js";
import { type InputOption, inputOption, readInput } from "../input/input-option.js";
import { type StackOption, stackOption } from "../input/stack-option.js";
import { readText, sourceName } from "../input/text.js";
import { printJsonText } from "../json-output.js";
import { listTools } from "../lookup.js";
import { note, print } from "../output.js";
import { StepBoard } from "../step-board.js";

interface RunOptions extends InputOption, StackOption {
  readonly detach?: boolean;
}

export function addRunCommand(workflow: Command): void {
  clientCommand(workflow, "run")
    .description("run a workflow and print its output as JSON")
    .argument("<file|name>", "a file such as digest.yaml, - for stdin, or the name of an added workflow")
    .argument("[key=value...]", "input, typed by the workflow's input_schema")
    .addOption(inputOption())
    .addOption(stackOption())
    .option("--detach", "print the run's id, and leave it running")
    .action((target: string, args: string[], options: RunOptions, command: Command) =>
      withDaemon(command, (daemon) => run(daemon, target, args, options)),
    );
}

export async function readSource(path: string): Promise<{ yaml: string; fileName: string }> {
  return { yaml: await readText(path), fileName: sourceName(path) };
}

async function run(daemon: Channel, target: string, args: string[], options: RunOptions): Promise<void> {
  if (target === "-" && options.input === "-")
    throw usageError("The workflow and --input cannot both be stdin");
  const workflows = daemon.stub(WorkflowService);
  const source = NAME_PATTERN.test(target) ? undefined : await readSource(target);
  const inputJson = await readInput(args, options, async () => {
    if (source) return (await workflows.checkWorkflow({ source })).inputSchemaJson;
    const tool = (await listTools(daemon)).find(({ id }) => id === `workflow.${target}`);
    return tool?.definition?.inputSchemaJson ?? "";
  });
  const events = workflows.runWorkflow({
    workflow: source ? { case: "source", value: source } : { case: "name", value: target },
    inputJson,
    stackId: options.stack,
  });
  const board = new StepBoard();
  let cancel = (): void => {};
  try {
    for await (const { event } of events) {
      if (event.case === "step") board.show(event.value);
      else if (event.case === "ended") {
        board.clear();
        await printOutcome(event.value);
      } else if (event.case === "started") {
        const { id, name } = event.value;
        if (options.detach) return await print(id);
        note(`Running ${name} as ${id}`);
        // A run outlives its connection, so Ctrl-C has to ask. A second one just leaves.
        cancel = () => void workflows.cancelWorkflowRun({ id }).catch(() => process.exit(130));
        process.once("SIGINT", cancel);
      }
    }
  } finally {
    process.off("SIGINT", cancel);
    board.clear();
  }
}

function printOutcome({ state, outputJson, failure }: Operation): Promise<void> {
  if (state === "succeeded") return printJsonText(outputJson);
  throw failure ? fromFailure(failure) : new TenonError(Code.Unknown, `The run ended as ${state}`);
}
