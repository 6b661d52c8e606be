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

export async function readAll<Value>(
  read: (token: string) => Promise<{ items: [string, Value][]; next: string }>,
): Promise<Map<string, Value>> {
  const all = new Map<string, Value>();
  let token = "";
  do {
    const { items, next } = await read(token);
    for (const [id, value] of items) all.set(id, value);
    token = next;
  } while (token);
  return all;
}
