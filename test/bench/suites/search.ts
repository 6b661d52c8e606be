import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { SearchService } from "#gen/search";
import { openStore } from "../../../broker/store/store.js";
import { BIN, scratchHome, type Tenon } from "../../../scripts/scratch-home.js";
import { embeddingOf, startModelServer } from "../../support/model-server.js";
import { createDatabase, TestPostgres } from "../../support/postgres.js";
import { startDaemon } from "../daemon.js";
import { median, printTable, printTargets, whole } from "../harness.js";
import { bulkLoad } from "../memory/bulk.js";
import { Corpus } from "../memory/corpus.js";

const SIZE = Number(process.env.BENCH_SEARCH_ITEMS ?? 200_000);
const DIMENSIONS = 384;
const QUESTIONS = 21;
const MODES = ["keyword", "vector", "hybrid"];

const model = await startModelServer({ dimensions: DIMENSIONS });
const postgres = process.env.BENCH_POSTGRES ? await new TestPostgres().start("fsync=off") : undefined;
const url = postgres && createDatabase({ dir: postgres.dir, template: "template0" });
const { home, options } = scratchHome({ llm: model.config, database: url });
const tenon: Tenon = async (...args) =>
  (await promisify(execFile)(process.execPath, [BIN, ...args], options)).stdout;
const store = await openStore(url ?? join(home, "tenon.db"));
const space = await bulkLoad(store, SIZE, model.config.embedding_model, DIMENSIONS);
const daemon = await startDaemon(tenon);

async function search(query: string, mode: string): Promise<{ ids: string[]; ms: number }> {
  const asked = performance.now();
  const answer = await daemon.channel.stub(SearchService).search({ query, mode });
  if (answer.mode !== mode) throw new Error(`A ${mode} search was answered by ${answer.mode}`);
  return { ids: answer.hits.map(({ id }) => id), ms: performance.now() - asked };
}

const corpus = new Corpus(123_456_789);
// The first searches wait for the daemon to read the vectors.
const firstAsked = performance.now();
while ((await search(corpus.question(), "vector")).ms > 2000);
const loadMs = performance.now() - firstAsked;

const times = Object.fromEntries([...MODES, "exact"].map((mode) => [mode, [] as number[]]));
let recalled = 0;
for (let round = 0; round < QUESTIONS; round++) {
  const query = corpus.question();
  const found: Record<string, string[]> = {};
  // Each question begins with another mode, so that none always finds the pages cached.
  for (const mode of [...MODES.slice(round % 3), ...MODES.slice(0, round % 3)]) {
    const { ids, ms } = await search(query, mode);
    found[mode] = ids;
    times[mode].push(ms);
  }
  const filter = { kinds: [], context: undefined, hiddenSources: [], sourceWeights: new Map() };
  const exactly = { ...filter, vector: { space, values: embeddingOf(query, DIMENSIONS) }, limit: 10 };
  const asked = performance.now();
  const exact = await store.read((db) =>
    store.vectorIndex.nearest(db, { stack: "default", corpus: "memories" }, exactly),
  );
  times.exact.push(performance.now() - asked);
  recalled += exact.filter(({ itemId }) => found.vector.includes(itemId)).length;
}
await Promise.all([daemon.stop(), store.close(), model.close()]);
await postgres?.close();

console.log(
  `\nSearch of ${whole(SIZE)} memories on ${postgres ? "PostgreSQL" : "SQLite"}, in ${DIMENSIONS} dimensions`,
);
printTable([
  ...MODES.map((mode) => [`By ${mode}, median ms`, median(times[mode]).toFixed(1)]),
  ["Comparing every vector, median ms", median(times.exact).toFixed(1)],
  ["Reading the vectors after a start, ms", whole(loadMs)],
]);
printTargets([
  { name: "Hybrid time over keyword time", ratio: median(times.hybrid) / median(times.keyword), atMost: 5 },
  { name: "Share of the exact top ten", ratio: recalled / (QUESTIONS * 10), atLeast: 0.95 },
]);
