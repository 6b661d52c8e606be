import { type DescField, fromJson, type JsonObject, ScalarType } from "@bufbuild/protobuf";
import type { Timestamp } from "@bufbuild/protobuf/wkt";
import { type Command, Option } from "commander";
import { type MemoryRecord, MemoryRecordSchema, MemoryService } from "#gen/memory";
import { messageOf } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import {
  noStackError,
  parseList,
  parseTime,
  repeated,
  type StackOption,
  stackOption,
} from "../input/options.js";
import { readText } from "../input/tool-input.js";
import { usageError } from "../terminal/failure.js";
import { note, print } from "../terminal/output.js";
import { confirm, type YesOption } from "../terminal/prompt.js";
import { clientCommand, withDaemon } from "./connection.js";
import { countOfMemories } from "./stack.js";

interface AddOptions extends StackOption {
  readonly kind: Kind;
  readonly field?: string[];
  readonly tag?: string[];
  readonly context?: string;
  readonly derivedFrom?: string[];
  readonly supersedes?: string[];
  readonly thread?: string;
  readonly occurredAt?: Timestamp;
}

interface ForgetOptions extends StackOption, YesOption {
  readonly source?: string;
}

export function addMemoryWriteCommands(memory: Command): void {
  clientCommand(memory, "add")
    .description("store a memory, and print its id")
    .argument("<text...>", "its main text, or a relationship's entity; - reads standard input")
    .addOption(new Option("--kind <kind>", "what it is").choices(Object.keys(TEXT_FIELDS)).default("note"))
    .option("--field <name=value>", "another field of the kind, such as confidence=0.9; repeatable", repeated)
    .option("--tag <tag>", "a tag; repeatable", repeated)
    .option("--context <label>", "a label that reads can filter by")
    .option("--derived-from <ids>", "the memories that it rests on", parseList)
    .option("--supersedes <ids>", "the memories that it corrects", parseList)
    .option("--thread <label>", "the conversation or other series that it belongs to")
    .option("--occurred-at <time>", "when it happened: 2h (ago), 2030-01-31 or 2030-01-31T12:00Z", parseTime)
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
  const {
    kind,
    field = [],
    tag = [],
    context,
    derivedFrom = [],
    supersedes = [],
    thread,
    occurredAt,
    stack,
  } = options;
  const typed = words.join(" ");
  const text = typed === "-" ? (await readText("-")).replaceAll("\r\n", "\n").trimEnd() : typed;
  const record = {
    ...recordOf(kind, text, field),
    tags: tag,
    context,
    derivedFrom,
    supersedes,
    thread,
    occurredAt,
  };
  const { ids, warnings } = await withDaemon(command, (daemon) =>
    daemon.stub(MemoryService).writeMemories({ records: [record], stackId: stack }),
  );
  if (ids[0] === undefined) throw noStackError();
  await print(ids[0]);
  // A warning names a record by its place in the request, and here there is only one.
  for (const warning of warnings)
    note(`warning: ${warning.replace("/records/0/", "").replace("/records/0", "It")}`);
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

/** For each kind, the field that the text on the command line goes in. */
const TEXT_FIELDS = {
  episode: "objective",
  belief: "statement",
  value: "statement",
  goal: "title",
  note: "content",
  relationship: "other_entity_id",
  raw: "content",
} as const;

type Kind = keyof typeof TEXT_FIELDS;

/** A record from its main text and `name=value` pairs. A list's name is given once for each item. */
function recordOf(kind: Kind, text: string, pairs: readonly string[]): MemoryRecord {
  const fields =
    MemoryRecordSchema.field[kind].message?.fields.filter(({ name }) => name !== TEXT_FIELDS[kind]) ?? [];
  const json: JsonObject = { [TEXT_FIELDS[kind]]: text };
  for (const pair of pairs) {
    const [, name, value = ""] = /^([^=]*)=(.*)$/s.exec(pair) ?? [];
    const field = fields.find((field) => field.name === name || field.jsonName === name);
    if (!field) {
      const known = fields.map((field) => field.name).join(", ") || "none";
      throw usageError(
        `--field ${pair} is not NAME=VALUE for a field of this kind. A ${kind} memory takes: ${known}`,
      );
    }
    const before = json[field.name];
    if (field.fieldKind === "list") json[field.name] = [...(Array.isArray(before) ? before : []), value];
    else if (before !== undefined) throw usageError(`--field ${field.name} is given twice`);
    else json[field.name] = scalarOf(field, value);
  }
  try {
    return fromJson(MemoryRecordSchema, { [kind]: json });
  } catch (error) {
    throw usageError(messageOf(error));
  }
}

function scalarOf({ name, scalar }: DescField, text: string): string | number {
  if (scalar === ScalarType.STRING) return text;
  const whole = scalar === ScalarType.UINT32;
  if ((whole ? /^\d+$/ : /^(\d+\.?\d*|\.\d+)$/).test(text)) return Number(text);
  throw usageError(`--field ${name} must be a number such as ${whole ? 80 : 0.8}, not "${text}"`);
}
