import { expect, vi } from "vitest";
import { GraphService } from "#gen/graph";
import { MemoryService } from "#gen/memory";
import { SearchService } from "#gen/search";
import { StackService } from "#gen/stacks";
import { Channel } from "#sdk/wire/channel";
import { note } from "../../support/memory.js";

/** What the tests do with a daemon, as its operator. */
export function driving(broker) {
  const search = (query, request = {}) => broker.stub(SearchService).search({ query, ...request });
  const status = async () => (await broker.admin.getStatus({})).embedding;
  const until = (wanted) =>
    vi.waitFor(async () => expect(await status()).toMatchObject(wanted), { timeout: 20_000, interval: 25 });
  return {
    search,
    status,
    until,
    settled: () => until({ waiting: 0 }),
    find: async (query, request = {}) => (await search(query, request)).hits.map(({ content }) => content),
    recall: async (query, request = {}) =>
      (await broker.memory.searchMemories({ query, ...request })).results.map(({ content }) => content),
    notes: async (...texts) =>
      (await broker.memory.writeMemories({ records: texts.map((it) => note(it)) })).ids,
    node: (label, properties = {}) =>
      broker.stub(GraphService).createNode({ label, propertiesJson: JSON.stringify(properties) }),
    async useNewStack(id) {
      await broker.stub(StackService).createStack({ id });
      await broker.stub(StackService).useStack({ id });
    },
    async writeAs(name, ...records) {
      const channel = new Channel(broker.address, { as: name });
      await channel
        .stub(MemoryService)
        .writeMemories({ records })
        .finally(() => channel.close());
    },
  };
}
