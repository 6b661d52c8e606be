import fc from "fast-check";
import { expect, test } from "vitest";
import {
  asciiOnly,
  piecesOf,
  readableJson,
  warningsFor,
} from "../../../console/src/screens/approvals/readable.js";
import { HIDDEN, spellOutHidden } from "../../../console/src/text/hidden.js";

const SEEDED = { seed: 1, numRuns: 300 };
const TRICKY = [
  "\\",
  "n",
  "u",
  '"',
  "\n",
  "\b",
  "\0",
  "\u202e",
  "\u200b",
  "\ud800",
  "\ufe0f",
  "\u0301",
  "א",
  "а",
  "a",
  " ",
];
const text = fc.string({
  unit: fc.oneof(fc.constantFrom(...TRICKY), fc.string({ unit: "binary", maxLength: 1 })),
});
const marks = (given) =>
  [...piecesOf(given)].filter(({ kind }) => kind !== "plain").map(({ kind, text }) => [kind, text]);

test("what is shown has the input's value, and every hidden character in it is marked", () => {
  fc.assert(
    fc.property(fc.dictionary(text, text, { noNullPrototype: true }), (value) => {
      const readable = readableJson(JSON.stringify(value));
      expect(JSON.parse(asciiOnly(readable))).toEqual(value);
      expect(JSON.parse(spellOutHidden(readable))).toEqual(value);
      const pieces = [...piecesOf(readable)];
      expect(pieces.map((piece) => piece.text).join("")).toBe(readable);
      const marked = pieces.filter(({ kind }) => kind === "hidden").map((piece) => piece.text);
      expect(marked).toEqual(readable.match(HIDDEN) ?? []);
    }),
    SEEDED,
  );
});

test.each([
  "\u202e",
  "\u200f",
  "\u061c",
  "\u2066",
  "\u200d",
  "\ufeff",
  "\u00ad",
  "\u00a0",
  "\u2028",
  "\u3164",
  "\u2800",
  "\ufe0f",
  "\u{e0041}",
  "\x1b",
  "\x7f",
  "\udc00",
])("hidden character %# is found, whether or not it came escaped", (character) => {
  const json = JSON.stringify({ a: `א${character}b` });
  for (const given of [json, asciiOnly(json)])
    expect(marks(readableJson(given))).toContainEqual(["hidden", character]);
});

test("escapes are undone, and numbers keep their spelling", () => {
  expect(
    readableJson(String.raw`{"\u0072m":"\/etc \\u0041","n":[1.10,9007199254740993]}`).replace(/\s/g, ""),
  ).toBe(String.raw`{"rm":"/etc\\u0041","n":[1.10,9007199254740993]}`);
});

test("ordinary text in any script raises no warning, and a word of mixed scripts does", () => {
  const warnings = (note) => warningsFor(readableJson(JSON.stringify({ note })));
  expect(warnings("Café\nПривет\tΓειά 你好 שלום עולם مرحبا हिन्दी 🙂 C:\\new")).toEqual([]);
  expect(warnings("p\u0430ypal")).toEqual([expect.stringContaining("A word mixes")]);
  expect(marks(String.raw`"a\\nb\nc"`)).toEqual([["newline", "\\n"]]);
});
