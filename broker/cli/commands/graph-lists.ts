import { type Command, Option } from "commander";
import { EdgeSchema, GraphService, NodeSchema, TemplateSchema } from "#gen/graph";
import type { Channel } from "#sdk/wire/channel";
import { clientCommand, withDaemon } from "../connection.js";
import { printEdges, printNodes, printTemplates } from "../graph-view.js";
import { type DistrustedOption, distrustedOption } from "../input/distrusted-option.js";
import { parseLimit } from "../input/parsers.js";
import { type StackOption, stackOption } from "../input/stack-option.js";
import { type JsonOption, jsonOption, printMessages } from "../json-output.js";
import { note } from "../output.js";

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

export function addGraphListCommands(graph: Command): void {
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
