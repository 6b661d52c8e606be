import { type Command, Option } from "commander";
import {
  type GetLineageResponse,
  GetLineageResponseSchema,
  type LineageNode,
  MemoryService,
} from "#gen/memory";
import { brokerError } from "../../base/errors.js";
import { noStackError, type StackOption, stackOption } from "../input/options.js";
import { usageError } from "../terminal/failure.js";
import { type JsonOption, jsonOption, printMessage } from "../terminal/json.js";
import { note, oneLine, print, printTable } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";
import { summaryText } from "./memory-view.js";
import { countOfMemories } from "./stack.js";

interface SettleOptions extends StackOption {
  readonly accept?: boolean;
  readonly reject?: boolean;
}

const EFFECTS: Readonly<Record<string, string>> = {
  hides: "hides it",
  marks: "makes it suspect",
  confirmed: "does nothing, since it was confirmed",
};

export function addLineageCommands(memory: Command): void {
  clientCommand(memory, "why <id>")
    .description("show where a memory came from")
    .addOption(stackOption())
    .addOption(jsonOption())
    .action(async (id: string, { stack, json }: StackOption & JsonOption, command: Command) => {
      const lineage = await withDaemon(command, (daemon) =>
        daemon.stub(MemoryService).getLineage({ id, stackId: stack }),
      );
      const [root] = lineage.nodes;
      if (!root) throw brokerError("MEMORY_NOT_FOUND", `No memory ${id} was found`);
      await (json ? printMessage(GetLineageResponseSchema, lineage) : printLineage(root, lineage));
    });

  clientCommand(memory, "confirm <ids...>")
    .description("let suspect memories back into working memory")
    .addOption(stackOption())
    .action(async (ids: string[], { stack }: StackOption, command: Command) => {
      const { count } = await withDaemon(command, (daemon) =>
        daemon.stub(MemoryService).confirmMemories({ ids, stackId: stack }),
      );
      await print(`Confirmed ${countOfMemories(count)}`);
      const missing = new Set(ids).size - count;
      if (missing > 0)
        throw brokerError(
          "MEMORY_NOT_FOUND",
          `${missing} of the ids given matched no memory that is suspect and not hidden`,
        );
    });

  clientCommand(memory, "settle")
    .description("accept or reject the corrections of a memory")
    .argument("<id>", "the memory that was corrected")
    .argument("[correction]", "only this correction, instead of all that dispute it")
    .addOption(new Option("--accept", "the correction replaces it").conflicts("reject"))
    .option("--reject", "it stands")
    .addOption(stackOption())
    .action(
      async (id: string, correctionId: string | undefined, options: SettleOptions, command: Command) => {
        if (!options.accept && !options.reject) throw usageError("Give --accept or --reject");
        const request = {
          id,
          correctionId,
          decision: options.accept ? "accept" : "reject",
          stackId: options.stack,
        };
        const { memory } = await withDaemon(command, (daemon) =>
          daemon.stub(MemoryService).settleDispute(request),
        );
        if (!memory) throw noStackError();
        const { supersededBy, disputedBy } = memory;
        if (supersededBy.length > 0) await print(`${id} is superseded by ${supersededBy.join(", ")}`);
        else
          await print(
            disputedBy.length > 0 ? `${id} is still disputed by ${disputedBy.join(", ")}` : `${id} stands`,
          );
      },
    );
}

/** Prints the graph as a tree, in which a memory's own inputs are listed once, at its nearest place. */
async function printLineage(root: LineageNode, { nodes, truncated }: GetLineageResponse): Promise<void> {
  const byId = new Map(nodes.map((node) => [node.memory?.id, node]));
  const parents = new Map<LineageNode | undefined, object | undefined>([[root, undefined]]);
  for (const input of nodes.flatMap(({ inputs }) => inputs))
    if (!parents.has(byId.get(input.id))) parents.set(byId.get(input.id), input);
  const describe = ({ memory }: LineageNode): string =>
    memory ? `${memory.id} (${memory.source}): ${summaryText(memory)}` : "";
  const linesUnder = (node: LineageNode, indent: string): string[] => [
    ...node.inputs.flatMap((input) => {
      const { relation, kind, id, source } = input;
      const next = kind === "memory" ? byId.get(id) : undefined;
      const remark = kind === "memory" && !truncated ? ": not in this stack" : "";
      const what = next
        ? describe(next)
        : `${kind} ${id}${source && source !== id ? ` (${source})` : ""}${remark}`;
      const line = indent + oneLine(`${relation.replace("_", " ")} ${what}`);
      return next && parents.get(next) === input ? [line, ...linesUnder(next, `${indent}  `)] : [line];
    }),
    ...(node.partial ? [`${indent}read more, of which only the sources are kept`] : []),
  ];
  await print([oneLine(describe(root)), ...linesUnder(root, "  ")].join("\n"));
  if (truncated) note("There is more behind these. Ask again about one of the last.");
  if (root.sources.length > 0) await print("");
  await printTable({
    headings: ["DEPENDS ON", "DISTRUSTED", "DISTRUST OF IT"],
    rows: root.sources.map(({ source, distrusted, effect }) => [
      source,
      distrusted ? "yes" : "no",
      EFFECTS[effect] ?? effect,
    ]),
    whenEmpty: "Distrust of no other source would affect it.",
  });
}
