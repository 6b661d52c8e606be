import { ok } from "node:assert/strict";
import { MemoryService } from "#gen/memory";
import { TrustService } from "#gen/trust";
import { Channel } from "#sdk/wire/channel";
import { scratchTenon } from "../../../scripts/scratch-home.js";
import { type Daemon, startDaemon } from "../daemon.js";
import { median, printTable, printTargets } from "../harness.js";
import { Corpus } from "./corpus.js";

const SIZE = 100_000;
const SOURCES = 10;
const RECORDS_PER_REQUEST = 1000;
const WARM_UP_QUESTIONS = 20;
const QUESTIONS = 200;

/** The same memories from the same sources, of which one ends up distrusted, with or without links among them. */
async function filledDaemon(isLinked: boolean): Promise<Daemon> {
  const tenon = scratchTenon();
  const daemon = await startDaemon(tenon);
  const address = (await tenon("address")).trim();
  const corpus = new Corpus(20_240_229);
  let earlier: string[] = [];
  for (let request = 0; request < SIZE / RECORDS_PER_REQUEST; request++) {
    const channel = new Channel(address, { as: `writer-${request % SOURCES}` });
    const memory = channel.stub(MemoryService);
    if (isLinked && request % 3 === 1) await memory.listMemories({ pageSize: 10 });
    const records = Array.from({ length: RECORDS_PER_REQUEST }, (_, index) => {
      const record = corpus.record();
      if (!isLinked || record.kind?.case === "relationship") return record;
      const other = earlier.slice(index, index + 1);
      const place = (index + request) % 20;
      return { ...record, derivedFrom: place < 5 ? other : [], supersedes: place === 5 ? other : [] };
    });
    earlier = (await memory.writeMemories({ records })).ids;
    channel.close();
  }
  const trust = daemon.channel.stub(TrustService);
  await trust.setTrust({ entity: "client:writer-0", domain: "memory", score: 0.1 });
  await trust.setTrust({ entity: "client:writer-5", domain: "memory", score: 0.8 });
  return daemon;
}

/** What lineage and corrections cost a search. The daemons take turns, so that a drift in speed falls on both. */
export async function measureLineage(): Promise<void> {
  const daemons = await Promise.all([filledDaemon(false), filledDaemon(true)]);
  const timesMs = daemons.map((): number[] => []);
  const corpus = new Corpus(31_415_926);
  for (let index = -WARM_UP_QUESTIONS; index < QUESTIONS; index++) {
    const question = corpus.question();
    for (const [place, { client }] of daemons.entries()) {
      const start = performance.now();
      ok((await client.search(question)).length > 0, `Nothing was found for "${question}"`);
      if (index >= 0) timesMs[place]?.push(performance.now() - start);
    }
  }
  const [plain = 0, linked = 0] = timesMs.map(median);
  console.log(`\nSearch over ${SIZE.toLocaleString("en")} memories, median ms`);
  printTable([
    ["Without lineage and corrections", plain.toFixed(1)],
    ["With them", linked.toFixed(1)],
  ]);
  printTargets([{ name: "Search with lineage and corrections", ratio: linked / plain, atMost: 1.25 }]);
  for (const daemon of daemons) await daemon.stop();
}
