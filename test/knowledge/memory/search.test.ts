import { expect, test } from "vitest";
import { documentTerms } from "../../../broker/store/terms/words.js";
import { note, openMemory, record, refusedPaths } from "../../support/memory.js";

const QUERIES_BY_TEXT = {
  "She was running marathons": ["When did she run a marathon?", "RUNS"],
  "Café in Łódź, Straße, İzmir": ["CAFE", "cafe\u0301", "lodz", "strasse", "izmir", "ｃａｆｅ"],
  "Ο δρόμος, ёлка": ["ΔΡΟΜΟΣ", "елка"],
  東京タワーに行きました: ["東京", "タワー", "ﾀﾜｰ", "京"],
  我的猫喜欢Rust编程: ["猫在哪里", "喜欢", "rust"],
  "서울에서 만났다": ["서울"],
  ฉันชอบกาแฟ: ["กาแฟ"],
  "मुझे किताब पसंद": ["किताब"],
  "to be or not to be": ["To be", "NOT"],
  "co\u00adoperate 🚀 nul\0byte": ["cooperate", "🚀", "byte"],
};

test("a memory is found by any form of any of its words, and by nothing else", async () => {
  const { operator } = await openMemory();
  await operator.write(...Object.keys(QUERIES_BY_TEXT).map((text) => note(text)));
  for (const [text, queries] of Object.entries(QUERIES_BY_TEXT)) {
    for (const query of queries) expect(await operator.find(query), query).toEqual([text]);
  }
  for (const query of ["was she swimming", "कातिब", "zebra"])
    expect(await operator.find(query), query).toEqual([]);
});

test("more and rarer words rank higher", async () => {
  const { operator } = await openMemory();
  const texts = ["red heron", "grey heron", "red car", "a b", "c d", "e f", "g h", "i j", "red hat"];
  await operator.write(...texts.map((text) => note(text)));
  expect(await operator.find("red heron")).toEqual(["red heron", "grey heron", "red hat", "red car"]);
});

test("lessons and tags are searched too", async () => {
  const { operator } = await openMemory();
  await operator.write(
    record("episode", { objective: "Ship", outcome: "Late", lessons: ["plan"] }, { tags: ["q3"] }),
  );
  for (const query of ["planning", "Q3"]) expect(await operator.find(query)).toEqual(["Ship: Late"]);
});

test("filters and distrust apply before the limit", async () => {
  const { operator, plugin } = await openMemory();
  const wanted = "tea, in a long and rambling sentence";
  await plugin("good").write(record("belief", { statement: wanted }, { context: "home" }));
  const noise = (_, n) => [note(`tea ${n}`), record("relationship", { otherEntityId: `tea ${n}` })];
  await plugin("noisy").write(...Array.from({ length: 100 }, noise).flat());
  expect(await operator.find("tea")).toHaveLength(10);
  expect(await operator.find("tea", { limit: 1000 })).toHaveLength(201);
  expect(await operator.find("tea", { limit: 0 })).toEqual([]);
  expect(await operator.find("tea", { limit: 1, recordTypes: ["belief", "goal"] })).toEqual([wanted]);
  expect(await operator.find("tea", { limit: 1, context: "home" })).toEqual([wanted]);
  await operator.setTrust({ entity: "plugin:noisy", score: 0 });
  expect(await operator.find("tea", { limit: 1 })).toEqual([wanted]);
});

test("scores are weighted by the trust in the source", async () => {
  const { operator, plugin, client } = await openMemory();
  for (const [n, writer] of [operator, client("unknown"), plugin("weak")].entries())
    await writer.write(note("tea", { context: `${n}` }));
  await operator.setTrust({ entity: "plugin:weak", domain: "memory", score: 0.3 });
  const { results } = await operator.searchMemories({ query: "tea" });
  expect(results.map(({ memory, score }) => [memory.source, score])).toEqual([
    ["operator", expect.closeTo(1.3)],
    ["client:unknown", expect.closeTo(1)],
    ["plugin:weak", expect.closeTo(0.88)],
  ]);
});

test("the longest query works, and a bad one is refused by field", async () => {
  const { operator } = await openMemory();
  await operator.write(note("w1299"));
  expect(await operator.find(Array.from({ length: 1500 }, (_, n) => `w${n}`).join(" "))).toEqual(["w1299"]);
  const refused = operator.find("x".repeat(8193), { limit: 1001, recordTypes: ["note", "notes"] });
  expect(await refusedPaths(refused)).toEqual(["/query", "/limit", "/record_types/1"]);
});

test("a long text is analysed in turns with other work, and no word is cut", async () => {
  const order = [];
  setImmediate(() => order.push("other work"));
  const [terms] = await documentTerms(["running herons ".repeat(10_000)]);
  order.push("done");
  expect(order).toEqual(["other work", "done"]);
  expect(terms).toBe("run heron ".repeat(10_000).trim());
});

test("a very long word, or a tower of accents, gives one short term", async () => {
  const terms = await documentTerms(["é".repeat(8000), `a${"\u0301\u0323".repeat(4000)}`]);
  expect(terms).toEqual(["e".repeat(128), "a"]);
});
