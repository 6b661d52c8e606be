import type { Command } from "commander";
import { MemoryRecordSchema } from "#gen/memory";
import { type Stack, StackSchema, StackService } from "#gen/stacks";
import type { Stub } from "#sdk/wire/channel";
import { type JsonOption, jsonOption, printMessages } from "../terminal/json.js";
import { print, printTable } from "../terminal/output.js";
import { confirm, type YesOption } from "../terminal/prompt.js";
import { clientCommand, withDaemon } from "./connection.js";

export function addCommands(program: Command): void {
  const stack = program.command("stack").description("manage the named sets that memories are kept in");

  clientCommand(stack, "list")
    .description("list the stacks, with their counts by kind")
    .addOption(jsonOption())
    .action(async ({ json }: JsonOption, command: Command) => {
      const { stacks } = await withStacks(command, (service) => service.listStacks({}));
      await (json ? printMessages(StackSchema, stacks) : printStacks(stacks));
    });

  clientCommand(stack, "create <name>")
    .description("make an empty stack")
    .option("--use", "make it the active one too")
    .action(async (id: string, { use }: { use?: boolean }, command: Command) => {
      await withStacks(command, async (service) => {
        await service.createStack({ id });
        if (use) await service.useStack({ id });
      });
      await print(`Created the stack ${id}${use ? ", which is now active" : ""}`);
    });

  clientCommand(stack, "use <name>")
    .description("make a stack the active one")
    .action(async (id: string, _: object, command: Command) => {
      await withStacks(command, (service) => service.useStack({ id }));
      await print(`The stack ${id} is active`);
    });

  clientCommand(stack, "detach")
    .description("leave no stack active")
    .action(async (_: object, command: Command) => {
      await withStacks(command, (service) => service.detachStack({}));
      await print("No stack is active. Writes that name none are not stored.");
    });

  clientCommand(stack, "delete <name>")
    .description("delete a stack and all that it holds")
    .option("-y, --yes", "do not ask")
    .action(async (id: string, options: YesOption, command: Command) => {
      await withStacks(command, async (service) => {
        const found = (await service.listStacks({})).stacks.find((stack) => stack.id === id);
        // Nobody should be asked to confirm what the daemon will refuse.
        if (found && !found.active) {
          const count = Object.values(found.memoryCounts).reduce((sum, count) => sum + count, 0);
          await confirm(
            `This deletes the stack ${id}, with its ${countOfMemories(count)} and its assessments.`,
            options,
          );
        }
        await service.deleteStack({ id });
      });
      await print(`Deleted the stack ${id}`);
    });
}

function withStacks<Result>(
  command: Command,
  use: (service: Stub<typeof StackService>) => Promise<Result>,
): Promise<Result> {
  return withDaemon(command, (daemon) => use(daemon.stub(StackService)));
}

export function printStacks(stacks: readonly Stack[]): Promise<void> {
  const kinds = MemoryRecordSchema.fields.filter(({ oneof }) => oneof).map(({ name }) => name);
  return printTable({
    headings: ["STACK", "ACTIVE", ...kinds.map((kind) => kind.toUpperCase())],
    rows: stacks.map(({ id, active, memoryCounts }) => [
      id,
      active ? "yes" : "",
      ...kinds.map((kind) => `${memoryCounts[kind] ?? 0}`),
    ]),
    whenEmpty: "There are no stacks. Make one with `tenon stack create`.",
  });
}

export function countOfMemories(count: number): string {
  return `${count} ${count === 1 ? "memory" : "memories"}`;
}
