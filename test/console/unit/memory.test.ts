import { create } from "@bufbuild/protobuf";
import fc from "fast-check";
import { expect, test } from "vitest";
import { GetLineageResponseSchema, MemoryRecordSchema } from "#gen/memory";
import { mainText as daemonsMainText } from "../../../broker/base/memory-text.js";
import { lineageDiagram } from "../../../console/src/screens/memory/detail/lineage-diagram.js";
import { BOX, firstView, MAX_BOXES, place } from "../../../console/src/screens/memory/picture/layout.js";
import { draftOf, KINDS, mainText, recordOf, withKind } from "../../../console/src/screens/memory/record.js";
import { endOfDay, startOfDay } from "../../../console/src/text/days.js";
import { excerpt } from "../../../console/src/text/excerpt.js";

const record = (kind, value, rest = {}) =>
  create(MemoryRecordSchema, { kind: { case: kind, value }, ...rest });

test("the form has every field of every kind, and shows a memory by the daemon's main text", () => {
  for (const { name: kind, message } of MemoryRecordSchema.oneofs[0].fields) {
    const { fields } = KINDS[kind];
    expect(fields.map(({ path }) => path).sort()).toEqual(
      message.fields.map(({ name }) => `${kind}/${name}`).sort(),
    );
    const draft = Object.fromEntries(fields.map(({ path }, index) => [path, String(index)]));
    const made = recordOf(kind, draft);
    expect(draftOf(made)).toMatchObject(draft);
    expect(mainText(made)).toBe(daemonsMainText(made));
  }
});

test("an empty field is left to the daemon's default, and 0 stays 0", () => {
  const draft = { "belief/statement": "x", "belief/confidence": "0", "belief/belief_type": "", thread: "" };
  expect(recordOf("belief", draft)).toEqual(record("belief", { statement: "x", confidence: 0 }));
});

test("a correction keeps exactly what was not edited", () => {
  const [lessons, occurredAt] = [["two\nlines"], { seconds: 1_700_000_007n, nanos: 5000 }];
  const original = record("episode", { objective: "a", outcome: "b", lessons }, { occurredAt, context: "c" });
  const draft = { ...draftOf(original), "episode/outcome": "new", context: "" };
  expect(recordOf("episode", draft, original)).toEqual(
    record("episode", { objective: "a", outcome: "new", lessons }, { occurredAt }),
  );
});

test("an update of a relationship names only what changed", () => {
  const original = record("relationship", {
    otherEntityId: "ada",
    notes: "old",
    trustLevel: 0.5,
    entityType: "person",
  });
  const draft = { ...draftOf(original), "relationship/notes": "", "relationship/trust_level": "0.9" };
  expect(recordOf("relationship", draft, original)).toEqual(
    record("relationship", { otherEntityId: "ada", notes: "", trustLevel: 0.9 }),
  );
});

test("the text goes along to another kind", () => {
  expect(withKind({ "note/content": "x" }, "note", "belief")["belief/statement"]).toBe("x");
});

test("any graph is laid out with no box on another, cycles and loops included", () => {
  const ids = ["constructor", "__proto__", "", "a", "b", "c", "d"];
  const arrow = fc.record({
    from: fc.constantFrom(...ids),
    to: fc.constantFrom(...ids, "absent"),
    label: fc.string(),
  });
  const check = (arrows) => {
    const placed = place({ boxes: ids.map((id) => ({ id, title: id, caption: "" })), arrows });
    for (const [index, one] of placed.boxes.entries())
      for (const other of placed.boxes.slice(index + 1))
        expect(Math.abs(one.x - other.x) >= BOX.width || Math.abs(one.y - other.y) >= BOX.height).toBe(true);
    const pairs = new Set(arrows.filter(({ to }) => to !== "absent").map(({ from, to }) => `${from} ${to}`));
    expect(placed.arrows).toHaveLength(pairs.size);
    for (const { path, labelAt } of placed.arrows)
      expect(`${path} ${labelAt.x + labelAt.y}`).not.toMatch(/NaN|undefined/);
  };
  fc.assert(fc.property(fc.array(arrow, { maxLength: 25, size: "max" }), check), {
    seed: 20,
    numRuns: 40,
  });
});

test("a picture opens large enough to read, with its current box in view, or else its busiest", () => {
  const sizes = fc.tuple(fc.integer({ min: 300, max: 1600 }), fc.integer({ min: 170, max: 900 }));
  fc.assert(
    fc.property(
      fc.integer({ min: 3, max: MAX_BOXES }),
      fc.option(fc.nat()),
      sizes,
      (count, chosen, [width, height]) => {
        const current = chosen === null ? undefined : chosen % count;
        const boxes = Array.from({ length: count }, (_, index) => ({
          id: String(index),
          title: "",
          caption: "",
          isCurrent: index === current,
        }));
        const arrows = boxes
          .slice(0, -1)
          .map(({ id }) => ({ from: id, to: String(count - 1), label: "knows" }));
        const layout = place({ boxes, arrows });
        const { x, y, zoom } = firstView(layout, width, height);
        const box = layout.boxes[current ?? count - 1];
        const [left, top] = [x + box.x * zoom, y + box.y * zoom];
        expect(zoom).toBeGreaterThanOrEqual(0.7);
        expect(
          Math.min(left, top, width - left - BOX.width * zoom, height - top - BOX.height * zoom),
        ).toBeGreaterThan(-1);
      },
    ),
    { numRuns: 30 },
  );
});

test("a large lineage is cut to its nearest inputs, and says so", () => {
  const inputs = Array.from({ length: 500 }, (_, index) => ({
    relation: "read",
    kind: "chunk",
    id: `c${index}`,
  }));
  const lineage = create(GetLineageResponseSchema, {
    nodes: [
      {
        memory: { id: "root" },
        inputs: ["near", "gone"].map((id) => ({ relation: "derived_from", kind: "memory", id })),
      },
      { memory: { id: "near", hidden: true }, inputs },
    ],
  });
  const { boxes, arrows, isCut } = lineageDiagram(lineage);
  expect([boxes.length, arrows.length, isCut]).toEqual([MAX_BOXES, MAX_BOXES - 1, true]);
  expect(boxes.slice(0, 3)).toMatchObject([
    { isCurrent: true },
    { tone: "bad", opens: true },
    { title: "A memory that is not in this stack" },
  ]);
});

test("an excerpt is one line that cannot be reordered, and splits no character", () => {
  expect(excerpt("a\r\n b\u202e")).toBe("a b\\u202e");
  expect(excerpt("ab😀", 3)).toBe("ab…");
});

test("a day ends where the next begins, and other text is no day", () => {
  expect(endOfDay("2030-01-31")).toEqual(startOfDay("2030-02-01"));
  expect(["2030-13-01", "soon", undefined].map((text) => startOfDay(text))).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});
