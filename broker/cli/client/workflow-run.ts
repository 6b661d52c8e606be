import { type Timestamp, timestampMs } from "@bufbuild/protobuf/wkt";
import type { Command } from "commander";
import type { Operation } from "#gen/operations";
import { WorkflowService, type WorkflowStep } from "#gen/workflows";
import { Code, fromFailure, TenonError } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import { NAME_PATTERN } from "../../base/names.js";
import { type StackOption, stackOption } from "../input/options.js";
import { type InputOption, inputOption, readInput, readText, sourceName } from "../input/tool-input.js";
import { usageError } from "../terminal/failure.js";
import { printJsonText } from "../terminal/json.js";
import { note, oneLine, print } from "../terminal/output.js";
import { isLiveTerminal, WRAP_OFF, WRAP_ON } from "../terminal/progress.js";
import { clientCommand, withDaemon } from "./connection.js";
import { inputSchemaOf } from "./lookup.js";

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
    return inputSchemaOf(daemon, `workflow.${target}`);
  });
  const events = workflows.runWorkflow({
    workflow: source ? { case: "source", value: source } : { case: "name", value: target },
    inputJson,
    stackId: options.stack,
  });
  const progress = new StepProgress();
  let cancel = (): void => {};
  try {
    for await (const { event } of events) {
      if (event.case === "step") progress.show(event.value);
      else if (event.case === "ended") {
        progress.clear();
        await printOutcome(event.value);
      } else if (event.case === "started") {
        const { id, name } = event.value;
        if (options.detach) return await print(id);
        note(`Running ${name} as ${id}`);
        // A run outlives its connection, so Ctrl-C cancels it by an RPC. A second Ctrl-C exits.
        cancel = () => void workflows.cancelWorkflowRun({ id }).catch(() => process.exit(130));
        process.once("SIGINT", cancel);
      }
    }
  } finally {
    process.off("SIGINT", cancel);
    progress.clear();
  }
}

function printOutcome({ state, outputJson, failure }: Operation): Promise<void> {
  if (state === "succeeded") return printJsonText(outputJson);
  throw failure ? fromFailure(failure) : new TenonError(Code.Unknown, `The run ended as ${state}`);
}

const ERASE_DOWN = "\x1b[J";
const MARKS: Readonly<Record<string, string>> = { running: "▸", succeeded: "✓", failed: "✗" };

/**
 * A run's steps on stderr. Each step that ends gets a permanent line. Below those, a terminal also has a
 * line for each running step, which is redrawn.
 */
class StepProgress {
  readonly #running = new Map<string, string>();
  #drawnLines = 0;

  show(step: WorkflowStep): void {
    if (step.state === "waiting") return;
    this.clear();
    if (step.state === "running") this.#running.set(step.id, lineOf(step));
    else {
      this.#running.delete(step.id);
      note(lineOf(step));
    }
    if (!isLiveTerminal()) return;
    // The cursor cannot go back to lines that have left the screen.
    const lines = [...this.#running.values()].slice(0, Math.max(1, (process.stderr.rows || 24) - 1));
    process.stderr.write(WRAP_OFF + lines.map((line) => `${line}\n`).join("") + WRAP_ON);
    this.#drawnLines = lines.length;
  }

  /** Call it before printing anything else. */
  clear(): void {
    if (this.#drawnLines > 0) process.stderr.write(`\r\x1b[${this.#drawnLines}A${ERASE_DOWN}`);
    this.#drawnLines = 0;
  }
}

export function itemCount({ items, itemsEnded }: WorkflowStep): string {
  return items === undefined ? "" : `${itemsEnded}/${items}`;
}

export function timeTaken({
  startedAt,
  endedAt,
}: {
  startedAt?: Timestamp | undefined;
  endedAt?: Timestamp | undefined;
}): string {
  if (!startedAt || !endedAt) return "";
  const ms = timestampMs(endedAt) - timestampMs(startedAt);
  return ms < 1000 ? `${ms}ms` : `${(ms / 1000).toFixed(1)}s`;
}

function lineOf(step: WorkflowStep): string {
  const { id, tool, state, failure } = step;
  const words = [
    `${MARKS[state] ?? "-"} ${id}`,
    tool,
    state,
    itemCount(step),
    timeTaken(step),
    failure?.message,
  ];
  return words.flatMap((word) => (word ? oneLine(word) : [])).join("  ");
}
