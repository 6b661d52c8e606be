import { expect, test } from "vitest";
import { countNew, extendFeed, MAX_FEED_CALLS, startFeed } from "../../../console/src/screens/calls/feed.js";
import { requestOf } from "../../../console/src/screens/calls/filter.js";
import { climb, layOut } from "../../../console/src/screens/calls/tree.js";

const batch = (...calls) => ({ calls, nextPageToken: "" });

test("a call that ends replaces its unfinished record, and counts as new", () => {
  const shown = startFeed(batch({ id: "a", outcome: "unfinished" }, { id: "b", outcome: "ok" }));
  const live = extendFeed(shown, batch({ id: "a", outcome: "ok" }));
  expect(live.calls.map(({ id, outcome }) => `${id} ${outcome}`)).toEqual(["a ok", "b ok"]);
  expect(countNew(live, shown)).toBe(1);
});

test("a full feed takes no more calls", () => {
  const many = Array.from({ length: MAX_FEED_CALLS }, (_, id) => ({ id }));
  const full = extendFeed(startFeed(batch()), batch(...many));
  expect(extendFeed(full, batch({ id: "late" }))).toBe(full);
});

test("only bare words are looked for within ids", () => {
  expect(["crm", "send  mail", "crm.get", "c*", ""].map((tool) => requestOf({ tool }).tool)).toEqual([
    "*crm*",
    "*send*mail*",
    "crm.get",
    "c*",
    "",
  ]);
});

test("a timeline has each call under its parent, in the order of their starts", () => {
  const call = (id, parentId, ms) => ({
    id,
    parentId,
    durationMs: 5,
    startedAt: { seconds: 9n, nanos: ms * 1e6 },
  });
  const { spans, totalMs } = layOut([
    call("r", "", 0),
    call("b", "r", 3),
    call("a", "r", 1),
    call("c", "a", 4),
  ]);
  expect(spans.map(({ call, depth, offsetMs }) => `${call.id}${depth}@${offsetMs}`)).toEqual([
    "r0@0",
    "a1@1",
    "c2@4",
    "b1@3",
  ]);
  expect(totalMs).toBe(9);
});

test("the climb stops below a tree that is cut short of the call", async () => {
  const own = { calls: [{ id: "c", parentId: "b" }] };
  const trees = { b: { calls: [{ id: "b", parentId: "a" }, ...own.calls] }, a: { calls: [{ id: "a" }] } };
  expect(await climb(own, async (id) => trees[id])).toBe(trees.b);
});
