import { expect, vi } from "vitest";
import { AdminService } from "#gen/admin";
import { LlmService } from "#gen/llm";
import { MemoryService } from "#gen/memory";
import { OperationService } from "#gen/operations";
import { SearchService } from "#gen/search";
import { embeddingOf } from "../../support/model-server.js";
import type { Home } from "../home.js";
import { BUSY, HELD, kind, type Scene, some } from "./kind.js";
import { note } from "./memory.js";

const chat = (content: string) => ({ messages: [{ role: "user", content }] });

/** The daemon sends no event when embedding has caught up, so its status is polled. */
async function allEmbedded(home: Home): Promise<void> {
  const waiting = async () => (await home.stub(AdminService).getStatus({})).embedding?.waiting;
  await vi.waitUntil(async () => (await waiting()) === 0, { timeout: 60_000, interval: 100 });
}

function requestsWith({ model }: Scene, text: string) {
  return model.requests.filter(({ body }) => JSON.stringify(body).includes(text));
}

async function usageOfWriter(home: Home) {
  const { models } = await home.stub(AdminService).getStatus({});
  return some(models?.usage.filter(({ principal }) => principal === "client:writer") ?? []);
}

export const modelUsage = kind({
  name: "model usage and a queued chat",
  since: "0.1.0",
  async fill({ home }) {
    const service = home.stub(LlmService, { as: "writer" });
    await service.embed({ texts: ["one", "two words"] });
    await service.chat(chat("Good day"));
    const queued = await service.queueChat({
      chat: chat("Good night"),
      operationName: "farewell",
      priority: 2,
    });
    await service.waitChat({ operationId: queued.operationId });
    return queued.operationId;
  },
  read: async ({ home }, operationId) => ({
    usage: await usageOfWriter(home),
    answer: await home.stub(LlmService, { as: "writer" }).waitChat({ operationId }),
    operation: await home.stub(OperationService).getOperation({ id: operationId }),
  }),
  tests: {
    async "the counts go on from where they were"({ home }) {
      await home.stub(LlmService, { as: "writer" }).chat(chat("Good morning"));
      expect((await usageOfWriter(home)).find(({ model }) => model === "test-chat")?.requests).toBe(3n);
    },
  },
});

export const searchIndexes = kind({
  name: "the keyword index and the embeddings",
  since: "0.1.0",
  fill: ({ home }) => allEmbedded(home),
  async read({ home }) {
    // Scores and order depend on the ranking, which may improve, so only what is found is compared.
    const found = async (request: object) =>
      some((await home.stub(SearchService).search({ ...request, limit: 1000 })).hits)
        .map(({ score: _, metadataJson, ...hit }) => ({ ...hit, metadata: JSON.parse(metadataJson) }))
        .sort((a, b) => a.id.localeCompare(b.id));
    const byKeyword = await found({
      mode: "keyword",
      query: "sailing kittens library Zürich Bergen marker3 leaf",
    });
    // Only a similarity above 0 is a hit, so a vector and its opposite together find every item.
    const toward = (sign: number) =>
      found({ mode: "vector", vector: embeddingOf("cat").map((x) => x * sign) });
    const byVector = [...(await toward(1)), ...(await toward(-1))];
    for (const hits of [byKeyword, byVector]) {
      expect(new Set(hits.map(({ corpus }) => corpus))).toEqual(new Set(["memories", "nodes", "chunks"]));
    }
    return { byKeyword, byVector };
  },
  tests: {
    async "what the release embedded is not embedded again"(scene) {
      await allEmbedded(scene.home);
      expect(requestsWith(scene, "A diary in private")).toHaveLength(1);
    },
  },
});

export const unfinishedModelWork = kind({
  name: "a chat and an embedding that the model had not answered",
  since: "0.1.0",
  async fill(scene) {
    const { home, model } = scene;
    await home.stub(MemoryService).writeMemories({ stackId: BUSY, records: [note(`${HELD} puppy`)] });
    const { operationId } = await home.stub(LlmService).queueChat({ chat: chat(HELD) });
    while (requestsWith(scene, HELD).length < 2) await model.received(model.requests.length + 1);
    return operationId;
  },
  tests: {
    async "the chat is asked again"({ home }, operationId) {
      expect(await home.stub(LlmService).waitChat({ operationId })).toMatchObject({
        content: `echo: ${HELD}`,
      });
    },
    async "the memory is embedded"({ home }) {
      await allEmbedded(home);
      const request = { stackId: BUSY, mode: "vector", query: "dog", corpora: ["memories"], limit: 1 };
      expect((await home.stub(SearchService).search(request)).hits).toMatchObject([
        { content: `${HELD} puppy` },
      ]);
    },
  },
});
