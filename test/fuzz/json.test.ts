import fc from "fast-check";
import { expect, test } from "vitest";
import { parseExact, stringifyExact } from "../../broker/base/json/exact.js";
import { findRepeatedKey, scanJson } from "../../broker/base/json/scan.js";
import { runs } from "../api/faults/arbitraries.js";
import { damaged, outcomeOf } from "./mutations.js";

// Each generated text comes with what is true of it by construction, and with its compact form.
const scalar = (text, compact = text, isInexact = false) => ({
  text,
  compact,
  depth: 0,
  keyCount: 0,
  isInexact,
});
const space = fc.constantFrom("", "", " ", "\n\t\r");
const number = fc
  .stringMatching(/^-?(0|[1-9][0-9]{0,20})(\.[0-9]{1,20})?([eE][+-]?[0-9]{1,3})?$/)
  .map((text) => scalar(text, text, JSON.stringify(JSON.parse(text)) !== text));
const string = fc
  .array(fc.constantFrom(..."a:,{]é😀", "\\u0061", '\\"', "\\\\", "\\ud800", "1.0", "__proto__"), {
    maxLength: 3,
  })
  .map((parts) => `"${parts.join("")}"`)
  .map((text) => scalar(text, JSON.stringify(JSON.parse(text))));

function container([open, close], members, gap) {
  const joined = (form, pad) =>
    members.map(({ key, value }) => (key ? `${key[form]}${pad}:${pad}` : "") + value[form]).join(`${pad},`);
  const names = members.map(({ key }, index) => (key ? JSON.parse(key.text) : index));
  const repeats = members.map(({ value }, index) =>
    names.indexOf(names[index]) < index
      ? [names[index]]
      : value.repeated && [names[index], ...value.repeated],
  );
  return {
    text: open + gap + joined("text", gap) + close,
    compact: open + joined("compact", "") + close,
    depth: 1 + Math.max(0, ...members.map(({ value }) => value.depth)),
    keyCount: members.reduce((sum, { key, value }) => sum + (key ? 1 : 0) + value.keyCount, 0),
    isInexact: members.some(({ value }) => value.isInexact),
    repeated: repeats.find(Boolean),
  };
}

const { json } = fc.letrec((tie) => {
  const of = (brackets, member) =>
    fc.tuple(fc.array(fc.record(member), { maxLength: 4 }), space).map((it) => container(brackets, ...it));
  const word = fc.constantFrom("true", "false", "null").map((text) => scalar(text));
  const [list, object] = [of("[]", { value: tie("json") }), of("{}", { key: string, value: tie("json") })];
  return { json: fc.oneof({ maxDepth: 4, depthSize: "large" }, number, string, word, list, object, object) };
});

test("the scanner finds a text's depth, keys, inexact numbers and first repeated key", () => {
  const property = fc.property(json, ({ text, depth, keyCount, isInexact, repeated }) => {
    expect(scanJson(text)).toMatchObject({ depth, keyCount, hasInexactNumbers: isInexact });
    expect(findRepeatedKey(text)).toEqual(repeated);
  });
  fc.assert(property, runs(500));
});

test("exact JSON gives back every digit", () => {
  const property = fc.property(json, ({ text, compact, repeated }) => {
    fc.pre(!repeated);
    expect(stringifyExact(parseExact(text))).toBe(compact);
    expect(stringifyExact(parseExact(stringifyExact(parseExact(text), 2)))).toBe(compact);
  });
  fc.assert(property, runs(500));
});

test("a damaged text is scanned to its end, and read or refused as JSON.parse does", () => {
  const property = fc.property(damaged(json.map(({ text }) => text)).map(String), (text) => {
    expect(scanJson(text).keyCount).toBeLessThan(text.split(":").length);
    const read = (parse) => outcomeOf(() => JSON.stringify(parse(text)));
    expect(read(parseExact)).toEqual(read(JSON.parse));
  });
  fc.assert(property, runs(1000));
});
