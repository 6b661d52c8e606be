import { type Command, Option } from "commander";
import { MemoryService } from "#gen/memory";
import { brokerError } from "../../base/errors.js";
import { clientCommand, withDaemon } from "../connection.js";
import { usageError } from "../failure.js";
import { type Kind, recordOf, TEXT_FIELDS } from "../input/memory-record.js";
import { parseList } from "../input/parsers.js";
import { noStackError, type StackOption, stackOption } from "../input/stack-option.js";
import { readText } from "../input/text.js";
import { print } from "../output.js";
import { confirm, type YesOption } from "../prompt.js";
import { countOfMemories } from "../stack-view.js";

interface AddOptions extends StackOption {
  readonly kind: Kind;
  readonly field?: string[];
  readonly tag?: string[];
  readonly context?: string;
  readonly derivedFrom?: string[];
}

interface ForgetOptions extends StackOption, YesOption {
  readonly source?: string;
}

export function addMemoryWriteCommands(memory: Command): void {
  const collect = (item: string, earlier: readonly string[] = []): string[] => [...earlier, item];

  clientCommand(memory, "add")
    .description("store a memory, and print its id")
    .argument("<text...>", "its main text, or a relationship's entity; - reads standard input")
    .addOption(new Option("--kind <kind>", "what it is").choices(Object.keys(TEXT_FIELDS)).default("note"))
    .option("--field <name=value>", "another field of the kind, such as confidence=0.9; repeatable", collect)
    .option("--tag <tag>", "a tag; repeatable", collect)
    .option("--context <label>", "a label that reads can filter by")
    .option("--derived-from <ids>", "the memories that it rests on", parseList)
    .addOption(stackOption())
    .action(add);

  clientCommand(memory, "set-status")
    .description("change a goal's status")
    .argument("<id>", "the goal")
    .argument("<status>", "active, paused or completed")
    .addOption(stackOption())
    .action(async (id: string, status: string, { stack }: StackOption, command: Command) => {
      const { goal } = await withDaemon(command, (daemon) =>
        daemon.stub(MemoryService).setGoalStatus({ id, status, stackId: stack }),
      );
      if (!goal) throw noStackError();
      await print(`The goal is now ${status}`);
    });

  clientCommand(memory, "forget [ids...]")
    .description("delete memories by id, or all of one source")
    .option("--source <source>", "only what it wrote, such as plugin:NAME; without ids, all of that")
    .option("-y, --yes", "do not ask")
    .addOption(stackOption())
    .action(forget);
}

async function add(words: string[], options: AddOptions, command: Command): Promise<void> {
  const { kind, field = [], tag = [], context, derivedFrom = [], stack } = options;
  const typed = words.join(" ");
  const text = typed === "-" ? (await readText("-")).replaceAll("\r\n", "\n").trimEnd() : typed;
  const record = { ...recordOf(kind, text, field), tags: tag, context, derivedFrom };
  const { ids } = await withDaemon(command, (daemon) =>
    daemon.stub(MemoryService).writeMemories({ records: [record], stackId: stack }),
  );
  if (ids[0] === undefined) throw noStackError();
  await print(ids[0]);
}

async function forget(ids: string[], options: ForgetOptions, command: Command): Promise<void> {
  const { source, stack } = options;
  if (ids.length === 0) {
    if (source === undefined) throw usageError("Give the ids of the memories to forget, or --source");
    await confirm(
      `This deletes every memory that ${source} wrote in the ${stack ? `stack ${stack}` : "active stack"}.`,
      options,
    );
  }
  const { count } = await withDaemon(command, (daemon) =>
    daemon.stub(MemoryService).forgetMemories({ ids, source, stackId: stack }),
  );
  await print(`Forgot ${countOfMemories(count)}`);
  const missing = new Set(ids).size - count;
  if (missing > 0) {
    throw brokerError("MEMORY_NOT_FOUND", `${missing} of the ids given matched nothing`);
  }
}
