import { timestampFromDate } from "@bufbuild/protobuf/wkt";
import { expect, test } from "vitest";
import { queryDateTerms } from "../../../broker/store/terms/dates.js";
import { note, openMemory } from "../../support/memory.js";

const turns = (thread, ...texts) => texts.map((text) => note(text, { thread }));
const on = (day) => ({ occurredAt: timestampFromDate(new Date(day)) });
const scores = async (reader, query) =>
  Object.fromEntries((await reader.searchMemories({ query })).results.map((it) => [it.content, it.score]));

test("a match lends to the two on each side in its thread, and to nothing else", async () => {
  const { operator } = await openMemory();
  await operator.write(...turns("a", "b3", "b2", "b1", "heron"), note("loose"), ...turns("b", "elsewhere"));
  await operator.write(...turns("a", "a1", "a2", "a3"), note("egret"), note("beside"));
  const share = (ofNeighbour) => expect.closeTo((1.3 * (ofNeighbour + 0.5)) / 1.5);
  expect(await scores(operator, "heron")).toEqual({
    heron: expect.closeTo(1.3),
    a1: share(0.4),
    a2: share(0.2),
    b1: share(0.2),
    b2: share(0.1),
  });
  expect(await operator.find("egret")).toEqual(["egret"]);
  expect(await operator.find("heron elsewhere", { thread: "b" })).toEqual(["elsewhere"]);
});

test("a thread of fair matches does not bury a better note", async () => {
  const { operator } = await openMemory();
  await operator.write(...Array.from({ length: 30 }, (_, n) => note(`filler ${n}`)), note("grey heron"));
  await operator.write(...turns("talk", ...[1, 2, 3, 4, 5].map((n) => `that grey heron again ${n}`)));
  expect((await operator.find("grey heron"))[0]).toBe("grey heron");
});

test("what is hidden or filtered out neither lends nor gains", async () => {
  const { operator, plugin } = await openMemory();
  await plugin("asker").write(note("heron", { thread: "t", ...on("2020-01-01") }));
  await plugin("teller").write(...turns("t", "egret"));
  expect(await operator.find("heron")).toEqual(["heron", "egret"]);
  const occurredSince = on("2021-01-01").occurredAt;
  expect(await operator.find("heron", { occurredSince })).toEqual([]);
  expect(await operator.find("egret", { occurredSince })).toEqual(["egret"]);
  await operator.setTrust({ entity: "plugin:asker", score: 0 });
  expect(await operator.find("heron")).toEqual([]);
  expect(await operator.find("egret")).toEqual(["egret"]);
});

test("a source can neither part another's turns nor use its trust", async () => {
  const { operator, plugin } = await openMemory();
  await operator.write(...turns("t", "heron"));
  await plugin("noisy").write(...turns("t", "x1", "x2", "x3", "bait"));
  await operator.write(...turns("t", "answer"));
  expect((await scores(operator, "heron")).answer).toBeCloseTo(1.3 * 0.6);
  expect(await scores(operator, "bait")).toMatchObject({
    bait: expect.closeTo(1),
    answer: expect.closeTo(0.6),
  });
});

test("a memory is found by its date, and not by a number or a verb that looks like part of one", async () => {
  const { operator } = await openMemory();
  await operator.write(
    note("hike", on("2003-05-08")),
    note("swim", on("2003-05-20")),
    note("ski", on("2002-12-08")),
  );
  for (const query of ["8 May, 2003", "May 8th", "on 2003-05-08?", "the 8th of may"])
    expect((await operator.find(query))[0], query).toBe("hike");
  for (const query of ["in May", "May 2003", "2003"])
    expect(await operator.find(query), query).toEqual(["swim", "hike"]);
  expect(await operator.find("December")).toEqual(["ski"]);
  for (const query of ["port 8", "may we go"]) expect(await operator.find(query), query).toEqual([]);
  expect(queryDateTerms("marching 20035 decks")).toEqual([]);

  await operator.write(note("fresh"));
  const [{ memory }] = (await operator.searchMemories({ query: "fresh" })).results;
  const day = new Date(Number(memory.createdAt.seconds) * 1000).toISOString().slice(0, 10);
  expect((await operator.find(day))[0]).toBe("fresh");
  expect(await operator.find(day.slice(0, 4))).toEqual([]);
});

test("names in code, spelled-out umlauts and signs are found", async () => {
  const { operator } = await openMemory();
  const queriesByText = {
    "loadInvoiceTotals is slow": ["invoice totals", "loadinvoicetotals", "load_invoice_totals"],
    parseHTTPHeader: ["http", "header"],
    "Ask Schröder": ["Schroeder", "schroder", "SCHRO\u0308DER"],
    "Ask Mueller": ["Müller"],
    "The engine is in C++17": ["C++", "c++?"],
    "The client is in C#.": ["C#"],
    "vitamin C": ["C"],
    "Notepad++": ["notepad", "notepad++"],
  };
  await operator.write(...Object.keys(queriesByText).map((text) => note(text)));
  for (const [text, queries] of Object.entries(queriesByText))
    for (const query of queries) expect(await operator.find(query), query).toEqual([text]);
});
