import { type Command, Option } from "commander";
import { EdgeSchema, GraphService, NodeSchema, SubgraphSchema, TemplateSchema } from "#gen/graph";
import { TenonError } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import { brokerError } from "../../base/errors.js";
import { clientCommand, withDaemon } from "../connection.js";
import { printItem, printNeighbours, printPath } from "../graph-view.js";
import { type DistrustedOption, distrustedOption } from "../input/distrusted-option.js";
import { parseLimit } from "../input/parsers.js";
import { type StackOption, stackOption } from "../input/stack-option.js";
import { type JsonOption, jsonOption, printMessage } from "../json-output.js";
import { note } from "../output.js";
import { addGraphListCommands } from "./graph-lists.js";

interface ShowOptions extends JsonOption, StackOption, DistrustedOption {}

interface WalkOptions extends JsonOption, StackOption {
  readonly direction: string;
  readonly depth?: number;
  readonly limit?: number;
}

export function addCommands(program: Command): void {
  const graph = program.command("graph").description("look at a stack's nodes, edges and templates");
  addGraphListCommands(graph);

  clientCommand(graph, "show <id>")
    .description("show all of one node, edge or template")
    .addOption(distrustedOption())
    .addOption(stackOption())
    .addOption(jsonOption())
    .action((id: string, options: ShowOptions, command: Command) =>
      withDaemon(command, (daemon) => show(daemon, id, options)),
    );

  walkCommand(graph, "neighbours <id>")
    .alias("neighbors")
    .description("list the nodes around one, nearest first")
    .option("--depth <count>", "how many edges away to look", parseLimit, 1)
    .option("--limit <count>", "the most nodes to print", parseLimit, 50)
    .action(async (id: string, options: WalkOptions, command: Command) => {
      const { stack: stackId, direction, depth, limit, json } = options;
      const [start, around] = await withDaemon(command, (daemon) =>
        Promise.all([
          daemon.stub(GraphService).getNode({ id, stackId }),
          daemon.stub(GraphService).getNeighbours({ nodeId: id, direction, depth, limit, stackId }),
        ]),
      );
      await (json ? printMessage(SubgraphSchema, around) : printNeighbours(start, around));
      if (around.truncated) note("There are more. To see them, raise --limit");
    });

  walkCommand(graph, "path <from> <to>")
    .description("show a shortest path between two nodes")
    .action(async (fromNodeId: string, toNodeId: string, options: WalkOptions, command: Command) => {
      const request = { fromNodeId, toNodeId, direction: options.direction, stackId: options.stack };
      const path = await withDaemon(command, (daemon) => daemon.stub(GraphService).findShortestPath(request));
      if (options.json) await printMessage(SubgraphSchema, path);
      else if (path.nodes.length > 0) await printPath(path);
      else note("There is no path between them.");
    });
}

function walkCommand(graph: Command, nameAndArguments: string): Command {
  const direction = new Option("--direction <way>", "which way to follow edges");
  return clientCommand(graph, nameAndArguments)
    .addOption(direction.choices(["out", "in", "both"]).default("both"))
    .addOption(stackOption())
    .addOption(jsonOption());
}

async function show(daemon: Channel, id: string, options: ShowOptions): Promise<void> {
  const { stack, includeDistrusted, json } = options;
  const graph = daemon.stub(GraphService);
  const request = { id, stackId: stack, includeDistrusted };
  const kinds = [
    { schema: NodeSchema, get: () => graph.getNode(request), absent: "NODE_NOT_FOUND" },
    { schema: EdgeSchema, get: () => graph.getEdge(request), absent: "EDGE_NOT_FOUND" },
    { schema: TemplateSchema, get: () => graph.getTemplate(request), absent: "TEMPLATE_NOT_FOUND" },
  ];
  for (const { schema, get, absent } of kinds) {
    const item = await get().catch((error: unknown) => {
      if (!(error instanceof TenonError && error.reason === absent)) throw error;
    });
    if (item) return json ? printMessage(schema, item) : printItem(item);
  }
  const hint = includeDistrusted ? "" : ". If its source is distrusted, add --include-distrusted";
  throw brokerError("GRAPH_ITEM_NOT_FOUND", `No node, edge or template ${id} was found${hint}`);
}
