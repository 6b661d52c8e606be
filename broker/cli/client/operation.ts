import { type Command, InvalidArgumentError, Option } from "commander";
import {
  type ListOperationsRequest,
  type Operation,
  OperationSchema,
  OperationService,
} from "#gen/operations";
import { fromFailure } from "#sdk/errors";
import type { Stub } from "#sdk/wire/channel";
import { parseDurationMs, parseLimit, type StackOption, stackOption } from "../input/options.js";
import { type InputOption, inputOption, readInput } from "../input/tool-input.js";
import { type JsonOption, jsonOption, printJsonText, printMessage, printMessages } from "../terminal/json.js";
import { formatTime, note, print, printFields, printTable } from "../terminal/output.js";
import { ProgressLine } from "../terminal/progress.js";
import { clientCommand, withDaemon } from "./connection.js";
import { inputSchemaOf, readPages } from "./lookup.js";

type Service = Stub<typeof OperationService>;
type Filter = Partial<Pick<ListOperationsRequest, "state" | "kind" | "name" | "parentId">>;

interface QueueOptions extends InputOption, StackOption {
  readonly priority?: number;
  readonly delay?: number;
  readonly retries?: number;
  readonly timeout?: number;
  readonly wait?: boolean;
}

interface ListOptions extends JsonOption, Filter {
  readonly parent?: string;
  readonly limit: number;
}

const STATES = ["queued", "running", "succeeded", "failed", "cancelled"];

export function addCommands(program: Command): void {
  const operation = program
    .command("operation")
    .alias("operations")
    .description("queue and follow background work");

  clientCommand(operation, "queue")
    .description("call a tool in the background, and print the operation's id")
    .argument("<id>", "the tool, as `tenon tools` lists it")
    .argument("[key=value...]", "input, as for `tenon call`")
    .addOption(inputOption())
    .addOption(stackOption())
    .option("--priority <number>", "higher runs first (default: 0)", wholeNumber(-(2 ** 31), 2 ** 31 - 1))
    .option("--delay <time>", "start no sooner than this, such as 10m", parseDurationMs)
    .option("--retries <count>", "further attempts after a failure (default: 0)", wholeNumber(0, 100))
    .option("--timeout <time>", "give up each attempt after this long", parseDurationMs)
    .option("--wait", "wait for it, and print its output instead")
    .action((tool: string, args: string[], options: QueueOptions, command: Command) =>
      withDaemon(command, async (daemon) => {
        const { stack: stackId, priority, delay: delayMs, retries, timeout: timeoutMs } = options;
        const inputJson = await readInput(args, options, () => inputSchemaOf(daemon, tool));
        const service = daemon.stub(OperationService);
        const { id } = await service.queueOperation({
          tool,
          inputJson,
          stackId,
          priority,
          delayMs,
          retries,
          timeoutMs,
        });
        if (!options.wait) return print(id);
        note(`Queued ${id}`);
        await follow(service, id);
      }),
    );

  clientCommand(operation, "list")
    .description("list operations, newest first")
    .addOption(new Option("--state <state>", "only those in this state").choices(STATES))
    .option("--kind <kind>", "only tool, chat, import or workflow")
    .option("--name <name>", "only those of this tool, file or workflow")
    .option("--parent <id>", "the children of this operation, such as a workflow's steps")
    .option("--limit <count>", "the most to list", parseLimit, 50)
    .addOption(jsonOption())
    .action(async ({ json, state, kind, name, parent: parentId, limit }: ListOptions, command: Command) => {
      const found = await withOperations(command, (service) =>
        list(service, { state, kind, name, parentId }, limit),
      );
      await (json ? printMessages(OperationSchema, found) : printOperations(found));
    });

  clientCommand(operation, "show <id>")
    .description("show an operation, with its input and its output or failure")
    .addOption(jsonOption())
    .action(async (id: string, { json }: JsonOption, command: Command) => {
      const found = await withOperations(command, (service) => service.getOperation({ id }));
      await (json ? printMessage(OperationSchema, found) : printOperation(found));
    });

  clientCommand(operation, "wait <id>")
    .description("show an operation's progress until it ends, and print its output")
    .action((id: string, _: object, command: Command) =>
      withOperations(command, (service) => follow(service, id)),
    );

  clientCommand(operation, "cancel <id>")
    .description("cancel an operation and its children")
    .action(async (id: string, _: object, command: Command) => {
      const { state, name } = await withOperations(command, (service) => service.cancelOperation({ id }));
      await print(
        state === "cancelled" ? `Cancelled ${name} (${id})` : `${name} (${id}) had already ${state}`,
      );
    });
}

async function list(service: Service, filter: Filter, limit: number): Promise<Operation[]> {
  const { items, next } = await readPages(
    (page) => service.listOperations({ ...filter, ...page }),
    (page) => page.operations,
    { limit },
  );
  if (next) note(`There are more than these ${limit}. Raise --limit to see them.`);
  return items;
}

async function follow(service: Service, id: string): Promise<void> {
  const line = new ProgressLine();
  try {
    for await (const { state, progress, failure, attempts, outputJson } of service.watchOperation({ id })) {
      line.clear();
      if (state === "succeeded") await printJsonText(outputJson);
      else if (state === "running") {
        if (progress) line.show(progress);
      } else if (failure && state === "queued") note(`Attempt ${attempts} failed: ${failure.message}`);
      else if (failure) throw fromFailure(failure);
    }
  } finally {
    line.clear();
  }
}

function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    const value = Number(text);
    if (/^-?\d+$/.test(text) && value >= min && value <= max) return value;
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };
}

function withOperations<Result>(
  command: Command,
  use: (service: Service) => Promise<Result>,
): Promise<Result> {
  return withDaemon(command, (daemon) => use(daemon.stub(OperationService)));
}

function printOperations(operations: readonly Operation[]): Promise<void> {
  return printTable({
    headings: ["ID", "KIND", "NAME", "STATE", "OWNER", "QUEUED", "DETAIL"],
    rows: operations.map((operation) => {
      const { id, kind, name, key, state, owner, createdAt, failure } = operation;
      const detail = state === "running" ? progressOf(operation) : (failure?.message ?? "");
      return [
        id,
        kind,
        key === undefined ? name : `${key}: ${name}`,
        state,
        owner,
        formatTime(createdAt),
        detail,
      ];
    }),
    whenEmpty: "There are no such operations.",
  });
}

function printOperation(operation: Operation): Promise<void> {
  const { failure, parentId, key } = operation;
  return printFields({
    id: operation.id,
    kind: operation.kind,
    name: operation.name,
    state: operation.state,
    owner: operation.owner,
    stack: operation.stackId,
    "part of": parentId && (key === undefined ? parentId : `${parentId}, as ${key}`),
    priority: `${operation.priority}`,
    attempts: `${operation.attempts}`,
    progress: progressOf(operation),
    queued: formatTime(operation.createdAt),
    started: formatTime(operation.startedAt),
    ended: formatTime(operation.endedAt),
    input: operation.inputJson,
    output: operation.outputJson,
    failure: failure && `${failure.message} (${failure.reason})`,
  });
}

function progressOf({ progress }: Operation): string {
  if (!progress) return "";
  const { done, total, message } = progress;
  return `${total === undefined ? done : `${done}/${total}`} ${message}`.trimEnd();
}
