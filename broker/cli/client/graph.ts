import { type Command, Option } from "commander";
import {
  type Edge,
  EdgeSchema,
  GraphService,
  type Node,
  NodeSchema,
  type Subgraph,
  SubgraphSchema,
  type Template,
  TemplateSchema,
} from "#gen/graph";
import { TenonError } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import { brokerError } from "../../base/errors.js";
import {
  type DistrustedOption,
  distrustedOption,
  parseLimit,
  type StackOption,
  stackOption,
} from "../input/options.js";
import { type JsonOption, jsonOption, printMessage, printMessages } from "../terminal/json.js";
import { formatTime, note, oneLine, print, printFields, printTable } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";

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

interface ListOptions extends JsonOption, StackOption, DistrustedOption {
  readonly limit: number;
  readonly after?: string;
  readonly label?: string;
  readonly template?: string;
  readonly from?: string;
  readonly to?: string;
  readonly type?: string;
}

interface PageRequest {
  readonly stackId: string | undefined;
  readonly includeDistrusted: boolean | undefined;
  readonly pageSize: number;
  readonly pageToken: string;
}

function addGraphListCommands(graph: Command): void {
  elementListCommand(graph, "nodes").action(async (options: ListOptions, command: Command) => {
    const filter = { label: options.label, templateId: options.template };
    await list(
      command,
      async (daemon, page) => {
        const { nodes, nextPageToken } = await daemon.stub(GraphService).listNodes({ ...filter, ...page });
        return [nodes, nextPageToken];
      },
      (nodes) => (options.json ? printMessages(NodeSchema, nodes) : printNodes(nodes)),
    );
  });

  elementListCommand(graph, "edges")
    .option("--from <id>", "only edges out of this node")
    .option("--to <id>", "only edges into this node")
    .action(async ({ label, template, from, to, json }: ListOptions, command: Command) => {
      const filter = { label, templateId: template, sourceNodeId: from, targetNodeId: to };
      await list(
        command,
        async (daemon, page) => {
          const { edges, nextPageToken } = await daemon.stub(GraphService).listEdges({ ...filter, ...page });
          return [edges, nextPageToken];
        },
        (edges) => (json ? printMessages(EdgeSchema, edges) : printEdges(edges)),
      );
    });

  listCommand(graph, "templates")
    .addOption(new Option("--type <type>", "only templates for these").choices(["node", "edge"]))
    .action(async ({ type, json }: ListOptions, command: Command) => {
      await list(
        command,
        async (daemon, page) => {
          const { templates, nextPageToken } = await daemon
            .stub(GraphService)
            .listTemplates({ type, ...page });
          return [templates, nextPageToken];
        },
        (templates) => (json ? printMessages(TemplateSchema, templates) : printTemplates(templates)),
      );
    });
}

function elementListCommand(graph: Command, items: string): Command {
  return listCommand(graph, items)
    .option("--label <label>", `only ${items} with exactly this label`)
    .option("--template <id>", `only ${items} with this template`);
}

function listCommand(graph: Command, items: string): Command {
  return clientCommand(graph, items)
    .description(`list ${items}, oldest first`)
    .option("--limit <count>", `the most ${items} to print`, parseLimit, 50)
    .option("--after <id>", `only ${items} newer than this one`)
    .addOption(distrustedOption())
    .addOption(stackOption())
    .addOption(jsonOption());
}

/** Prints up to --limit items, however many pages they come in. */
async function list<Item>(
  command: Command,
  fetchPage: (daemon: Channel, page: PageRequest) => Promise<[items: Item[], nextPageToken: string]>,
  printItems: (items: Item[]) => Promise<void>,
): Promise<void> {
  const { stack: stackId, includeDistrusted, limit, after = "" } = command.opts<ListOptions>();
  const items: Item[] = [];
  let pageToken = after;
  await withDaemon(command, async (daemon) => {
    do {
      const pageSize = limit - items.length;
      const [more, next] = await fetchPage(daemon, { stackId, includeDistrusted, pageSize, pageToken });
      items.push(...more);
      pageToken = next;
    } while (pageToken && items.length < limit);
  });
  await printItems(items);
  if (pageToken) note(`There are more. To go on, add --after ${pageToken}`);
}

function printNodes(nodes: readonly Node[]): Promise<void> {
  return printTable({
    headings: ["ID", "TEMPLATE", "SOURCE", "LABEL"],
    rows: nodes.map(({ id, templateId = "", source, label }) => [id, templateId, source, label]),
    whenEmpty: "No nodes were found.",
  });
}

function printEdges(edges: readonly Edge[]): Promise<void> {
  return printTable({
    headings: ["ID", "FROM", "TO", "SOURCE", "LABEL"],
    rows: edges.map((edge) => [edge.id, edge.sourceNodeId, edge.targetNodeId, edge.source, edge.label]),
    whenEmpty: "No edges were found.",
  });
}

function printTemplates(templates: readonly Template[]): Promise<void> {
  return printTable({
    headings: ["ID", "NAME", "TYPE", "SOURCE", "DESCRIPTION"],
    rows: templates.map(({ id, name, type, source, description }) => [id, name, type, source, description]),
    whenEmpty: "No templates were found.",
  });
}

function printItem(item: Node | Edge | Template): Promise<void> {
  const origin = {
    source: item.source,
    created: formatTime(item.createdAt),
    updated: formatTime(item.updatedAt),
  };
  if ("schemaJson" in item) {
    const { id, name, type, description, schemaJson } = item;
    return printFields({ template: id, name, type, description, ...origin, schema: schemaJson });
  }
  const head =
    "sourceNodeId" in item
      ? { edge: item.id, from: item.sourceNodeId, to: item.targetNodeId }
      : { node: item.id };
  const { label, templateId, propertiesJson } = item;
  return printFields({ ...head, label, template: templateId, ...origin, properties: propertiesJson });
}

/** A row for each edge, with the node that it led to. */
function printNeighbours(start: Node, { nodes, edges }: Subgraph): Promise<void> {
  const reached = new Map([[start.id, { label: start.label, distance: 0 }]]);
  const labels = new Map(nodes.map(({ id, label }) => [id, label]));
  const rows = edges.map((edge) => {
    const [source, target] = [edge.sourceNodeId, edge.targetNodeId].map((id) => reached.get(id));
    const forward = (source?.distance ?? Infinity) < (target?.distance ?? Infinity);
    const [near, id] = forward ? [source, edge.targetNodeId] : [target, edge.sourceNodeId];
    const far = { label: labels.get(id) ?? "", distance: (near?.distance ?? 0) + 1 };
    reached.set(id, far);
    return [id, `${far.distance}`, `${near?.label} ${arrow(edge, forward)} ${far.label}`];
  });
  return printTable({ headings: ["ID", "DEPTH", "REACHED BY"], rows, whenEmpty: "It has no neighbours." });
}

function printPath({ nodes, edges }: Subgraph): Promise<void> {
  const lines = nodes.map(({ id, label }, index) => {
    const edge = edges[index - 1];
    return oneLine(`${id}  ${edge ? `${arrow(edge, edge.targetNodeId === id)} ` : ""}${label}`);
  });
  return print(lines.join("\n"));
}

function arrow({ label }: Edge, forward: boolean): string {
  return forward ? `-[${label}]->` : `<-[${label}]-`;
}
