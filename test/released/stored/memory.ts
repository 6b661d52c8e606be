import type { MessageInitShape } from "@bufbuild/protobuf";
import { expect } from "vitest";
import { LoadFormat, type MemoryRecordSchema, MemoryService } from "#gen/memory";
import { StackService } from "#gen/stacks";
import { TrustService } from "#gen/trust";
import { TODAYS_COMMAND } from "../releases.js";
import { AWKWARD, BUSY, kind, MAIN, PRIVATE, some } from "./kind.js";

type Draft = MessageInitShape<typeof MemoryRecordSchema>;

export const note = (content: string): Draft => ({ kind: { case: "note", value: { content } } });

const library = (value: object): Draft => ({
  kind: { case: "relationship", value: { otherEntityId: "library", ...value } },
});

/** Each has every field of its kind, and none at its default. */
const ONE_OF_EACH: Draft["kind"][] = [
  {
    case: "episode",
    value: {
      objective: "Sail the ocean",
      outcome: "Wet",
      lessons: ["Reef"],
      repeat: ["Tack"],
      avoid: ["Rocks"],
    },
  },
  { case: "belief", value: { statement: "A kitten sleeps all day", beliefType: "guess", confidence: 0 } },
  { case: "value", value: { name: "Candour", statement: "Say what is so", priority: 90 } },
  {
    case: "goal",
    value: { title: "Row", description: "Daily", goalType: "habit", priority: "high", status: "paused" },
  },
  { case: "note", value: { content: AWKWARD, noteType: "quote" } },
  { case: "raw", value: { content: "The doctor is in on Mondays" } },
];

export const stacks = kind({
  name: "stacks",
  since: "0.1.0",
  async fill({ home }) {
    const service = home.stub(StackService);
    for (const id of [MAIN, PRIVATE, BUSY, "deleted"]) await service.createStack({ id });
    for (const stackId of ["default", PRIVATE, "deleted"]) {
      await home.stub(MemoryService).writeMemories({ stackId, records: [note(`A diary in ${stackId}`)] });
    }
    await service.deleteStack({ id: "deleted" });
    await service.useStack({ id: MAIN });
  },
  async read({ home }) {
    const listed = (await home.stub(StackService).listStacks({})).stacks;
    return some(listed).map((stack) => (stack.id === BUSY ? BUSY : stack));
  },
  tests: {
    async "a deleted stack is empty when it is made again"({ home }) {
      await home.stub(StackService).createStack({ id: "deleted" });
      expect((await home.stub(MemoryService).listMemories({ stackId: "deleted" })).memories).toEqual([]);
    },
  },
});

export const memories = kind({
  name: "memories",
  since: "0.1.0",
  async fill({ home }) {
    const write = async (as: string | undefined, ...records: Draft[]) =>
      (await home.stub(MemoryService, { as }).writeMemories({ records })).ids;
    const [forgotten = "", ...derivedFrom] = await write(undefined, note("Forgotten"), note("A plain note"));
    const labels = { tags: ["old", "本"], context: "harbour", derivedFrom };
    await write(undefined, ...ONE_OF_EACH.map((each) => ({ kind: each, ...labels })));
    const [goal] = await write("writer", { kind: { case: "goal", value: { title: "Walk the dog" } } });
    await home.stub(MemoryService).setGoalStatus({ id: goal, status: "completed" });
    await home.stub(MemoryService).forgetMemories({ ids: [forgotten] });
    const [relationship] = await write(undefined, library({ trustLevel: 0.6, entityType: "place" }));
    await write("writer", library({ trustLevel: 0.9, interactionType: "loan", notes: "Lent a book" }));
    await write(undefined, { ...library({ interactionType: "visit" }), ...labels });
    // The trust in this client is lowered next, which hides these two.
    await write("rumours", note("A kitten can fly"), library({ notes: "Closed for good" }));
    return { relationship };
  },
  async read({ home }, { relationship }) {
    const service = home.stub(MemoryService);
    const list = async (request: object) => some((await service.listMemories(request)).memories);
    return {
      trusted: await list({}),
      all: await list({ includeDistrusted: true }),
      filtered: await list({ recordTypes: ["belief"], context: "harbour", tag: "本", source: "operator" }),
      otherStacks: [await list({ stackId: "default" }), await list({ stackId: PRIVATE })],
      one: await service.getMemory({ id: relationship }),
      relationships: some((await service.getRelationships({ entityType: "place" })).relationships),
      completed: some((await service.getGoals({ status: "completed" })).goals),
      // The count of tokens is not stored, and each version has its own tokenizer.
      working: JSON.parse((await service.loadMemory({ format: LoadFormat.JSON })).text, (key, value) =>
        key === "used" ? typeof value : value,
      ),
    };
  },
  tests: {
    async "a relationship goes on from its history, of which one source's part can be forgotten"({ home }) {
      const service = home.stub(MemoryService);
      const { ids } = await service.writeMemories({ records: [library({ interactionType: "return" })] });
      const now = async () => (await service.getMemory({ id: ids[0] })).memory;
      expect(await now()).toMatchObject({
        interactionCount: 4,
        record: library({ trustLevel: 0.9, interactionType: "return", notes: "Lent a book" }),
      });
      await service.forgetMemories({ ids, source: "client:writer" });
      expect(await now()).toMatchObject({ interactionCount: 3, record: library({ trustLevel: 0.6 }) });
    },
    async "what the release stored can be corrected, and identical memories are counted"({ home }) {
      // The release's client knows neither counts nor corrections.
      const memory = (...args: string[]) =>
        home.run(TODAYS_COMMAND, ["memory", ...args, "--stack", "default"]);
      const search = async () => JSON.parse(await memory("search", "diary", "--json"));
      const [old] = await search();
      await memory("add", "A diary in default");
      expect(await search()).toMatchObject([{ count: 2 }]);
      await memory("add", "A newer diary", "--supersedes", old.memory.id);
      expect(await search()).toMatchObject([{ content: "A newer diary" }]);
    },
    async "the counts follow what is written and forgotten"({ home }) {
      const service = home.stub(MemoryService);
      await service.forgetMemories({ stackId: "default", source: "operator" });
      await service.writeMemories({ stackId: "default", records: [library({})] });
      const listed = (await home.stub(StackService).listStacks({})).stacks;
      expect(listed.find(({ id }) => id === "default")?.memoryCounts).toMatchObject({
        note: 0,
        relationship: 1,
      });
    },
  },
});

export const trust = kind({
  name: "trust",
  since: "0.1.0",
  async fill({ home }) {
    const set = (as: string | undefined, entity: string, domain: string, score: number, evidence?: string) =>
      home.stub(TrustService, { as }).setTrust({ entity, domain, score, evidence });
    await set(undefined, "almanac.example", "weather", 0.7, AWKWARD);
    await set("writer", "almanac.example", "weather", 0.4);
    await set("rumours", "almanac.example", "weather", 1);
    await set(undefined, "almanac.example", "general", 0);
    await set(undefined, "client:writer", "general", 0.9);
    await set(undefined, "client:rumours", "memory", 0.1, "Makes things up");
    return ["almanac.example", "client:writer", "client:rumours"];
  },
  read({ home }, entities) {
    const service = home.stub(TrustService);
    const assessmentsOf = async (entity: string) => ({
      latest: some((await service.getTrust({ entity })).assessments),
      history: some((await service.getTrustHistory({ entity, includeDistrusted: true })).assessments),
    });
    return Promise.all(entities.map(assessmentsOf));
  },
  tests: {
    async "a distrusted client still cannot write"({ home }) {
      const written = home.stub(MemoryService, { as: "rumours" }).writeMemories({ records: [note("More")] });
      await expect(written).rejects.toMatchObject({ reason: "TRUST_TOO_LOW" });
    },
    async "a new assessment comes after the old ones"({ home }) {
      const about = { entity: "almanac.example", domain: "weather" };
      await home.stub(TrustService).setTrust({ ...about, score: 0.2 });
      const { assessments } = await home.stub(TrustService).getTrustHistory(about);
      expect(assessments.map(({ score }) => score)).toEqual([0.2, 0.4, 0.7]);
    },
  },
});
