import { AdminService, type PluginStatus } from "#gen/admin";
import { type Tool, ToolService } from "#gen/tools";
import type { Channel } from "#sdk/wire/channel";
import { brokerError } from "../../base/errors.js";
import { didYouMean } from "../../base/nearest.js";

/** Reads a listing page by page, until it ends or has given `limit` items. `next` is empty at its end. */
export async function readPages<Page extends { nextPageToken: string }, Item>(
  fetchPage: (page: { pageToken: string; pageSize?: number }) => Promise<Page>,
  itemsOf: (page: Page) => Item[],
  { limit, after = "" }: { limit?: number; after?: string } = {},
): Promise<{ items: Item[]; next: string }> {
  const items: Item[] = [];
  let next = after;
  do {
    const page = await fetchPage({ pageToken: next, pageSize: limit && limit - items.length });
    items.push(...itemsOf(page));
    next = page.nextPageToken;
  } while (next && items.length < (limit ?? Infinity));
  return { items, next };
}

/** Every tool that the caller may use. */
export async function listTools(daemon: Channel): Promise<Tool[]> {
  return (await readPages(daemon.stub(ToolService).listTools, (page) => page.tools)).items;
}

/** It lists every tool only when there is no such id, to suggest the nearest. */
export async function findTool(daemon: Channel, id: string): Promise<Tool> {
  const { tools: asked } = await daemon.stub(ToolService).listTools({ id });
  const tools = asked.length > 0 ? asked : await listTools(daemon);
  return pick("tool", id, new Map(tools.map((tool) => [tool.id, tool])));
}

export async function findPlugin(daemon: Channel, name: string): Promise<PluginStatus> {
  const { plugins } = await daemon.stub(AdminService).listPlugins({});
  return pick("plugin", name, new Map(plugins.map((plugin) => [plugin.name, plugin])));
}

function pick<Item>(kind: "tool" | "plugin", name: string, items: ReadonlyMap<string, Item>): Item {
  const item = items.get(name);
  if (item) return item;
  const message = `There is no ${kind} "${name}"${didYouMean(name, items.keys())}`;
  throw brokerError(kind === "tool" ? "TOOL_NOT_FOUND" : "PLUGIN_NOT_FOUND", message);
}

/** Empty for a tool that is not listed. The call itself then says why: unknown, forbidden or down. */
export async function inputSchemaOf(daemon: Channel, id: string): Promise<string> {
  const { tools } = await daemon.stub(ToolService).listTools({ id });
  return tools[0]?.definition?.inputSchemaJson ?? "";
}
