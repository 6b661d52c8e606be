import { GraphService } from "#gen/graph";
import { MemoryService } from "#gen/memory";
import type { Channel } from "#sdk/wire/channel";
import type { Ledger } from "./ledger.js";

/** Reads everything back. A write whose call failed may be there or not, but none may be there twice. */
export async function judgeWrites(channel: Channel, ledger: Ledger): Promise<void> {
  const memories = await readAll(async (pageToken) => {
    const page = await channel.stub(MemoryService).listMemories({ pageToken, pageSize: 1000 });
    const items = page.memories.map(({ id, record }): Item => {
      return [id, record?.kind.case === "note" ? record.kind.value.content : ""];
    });
    return { items, next: page.nextPageToken };
  });
  const nodes = await readAll(async (pageToken) => {
    const page = await channel.stub(GraphService).listNodes({ pageToken, pageSize: 1000 });
    return { items: page.nodes.map(({ id, label }): Item => [id, label]), next: page.nextPageToken };
  });
  for (const [what, acknowledged, stored] of [
    ["memory", ledger.memories, memories],
    ["node", ledger.nodes, nodes],
  ] as const) {
    for (const [id, text] of acknowledged) {
      if (stored.get(id) !== text) ledger.problem(`An acknowledged ${what} is lost`);
    }
    if (new Set(stored.values()).size < stored.size) ledger.problem(`A ${what} was stored twice`);
  }
}

type Item = [id: string, text: string];

async function readAll(
  read: (token: string) => Promise<{ items: Item[]; next: string }>,
): Promise<Map<string, string>> {
  const all = new Map<string, string>();
  let token = "";
  do {
    const { items, next } = await read(token);
    for (const [id, text] of items) all.set(id, text);
    token = next;
  } while (token);
  return all;
}
