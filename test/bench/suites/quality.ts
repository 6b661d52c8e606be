import { setTimeout } from "node:timers/promises";
import { timestampFromDate } from "@bufbuild/protobuf/wkt";
import { AdminService } from "#gen/admin";
import { MemoryService } from "#gen/memory";
import { SearchService } from "#gen/search";
import { StackService } from "#gen/stacks";
import { scratchTenon } from "../../../scripts/scratch-home.js";
import { startDaemon } from "../daemon.js";
import { printTable } from "../harness.js";
import { CONVERSATIONS, type Item, NOTES } from "../quality/data.js";

const TOP = 5;
const TURNS = Object.values(CONVERSATIONS).flat();

const toRecord = ([content]: Item, common = {}) => ({
  kind: { case: "note" as const, value: { content } },
  ...common,
});

/** What each stack's turns say of the day of their conversation. Every stack also has the notes, which say nothing. */
const STACKS: Record<string, (day: string) => object> = {
  plain: () => ({}),
  threads: (day) => ({ thread: day }),
  "threads-and-dates": (day) => ({ thread: day, occurredAt: timestampFromDate(new Date(day)) }),
};

const tenon = scratchTenon();
const hasModel = await tenon("model", "add").then(
  () => true,
  (error) => void console.log(`\nOnly keywords are measured, since no model could be added: ${error.stderr}`),
);
const { channel, stop } = await startDaemon(tenon);
for (const [stackId, commonOf] of Object.entries(STACKS)) {
  const turns = Object.entries(CONVERSATIONS).flatMap(([day, items]) =>
    items.map((it) => toRecord(it, commonOf(day))),
  );
  await channel.stub(StackService).createStack({ id: stackId });
  await channel
    .stub(MemoryService)
    .writeMemories({ stackId, records: [...turns, ...NOTES.map((it) => toRecord(it))] });
}
while ((await channel.stub(AdminService).getStatus({})).embedding?.waiting) await setTimeout(200);

/** The share of the questions whose answer is among the first `limit` hits. */
async function recall(items: readonly Item[], limit: number, stackId: string, mode: string): Promise<string> {
  const asked = items.flatMap(([answer, ...questions]) => questions.map((query) => ({ query, answer })));
  let found = 0;
  for (const { query, answer } of asked) {
    const response = await channel.stub(SearchService).search({ query, mode, limit, stackId });
    if (response.mode !== mode) throw new Error(`A ${mode} search was answered by ${response.mode}`);
    if (response.hits.some(({ content }) => content === answer)) found += 1;
  }
  return `${found}/${asked.length}`;
}

const rows = [["", `Turn in the top ${TOP}`, "Note first", `Note in the top ${TOP}`]];
for (const mode of hasModel ? ["keyword", "hybrid"] : ["keyword"]) {
  for (const stack of Object.keys(STACKS)) {
    rows.push([
      `${mode}, ${stack}`,
      await recall(TURNS, TOP, stack, mode),
      await recall(NOTES, 1, stack, mode),
      await recall(NOTES, TOP, stack, mode),
    ]);
  }
}
await stop();
console.log(
  `\nAnswers found among ${TURNS.length} turns of conversation and ${NOTES.length} unrelated notes`,
);
printTable(rows);
