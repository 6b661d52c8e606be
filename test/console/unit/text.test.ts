import fc from "fast-check";
import { expect, test } from "vitest";
import { controlFor, defaultsOf, formSchemaOf } from "../../../console/src/form/schema.js";
import {
  integer,
  oneOf,
  parseSearch,
  searchParams,
  stringifySearch,
  text,
} from "../../../console/src/routing/search.js";
import { formatBytes, formatDuration, formatRelative } from "../../../console/src/text/format.js";
import { formatJson, parseJson, parseMarked, stringifyJson } from "../../../console/src/text/json.js";

const SEEDED = { seed: 1, numRuns: 200 };

test("JSON keeps every digit and every key", () => {
  const json = '{"a":[9007199254740993,1.10,1e400,-0,"1.10"],"__proto__":{"isLosslessNumber":true}}';
  expect(stringifyJson(parseJson(json))).toBe(json);
  expect(stringifyJson(parseMarked(json))).toBe(json);
  expect(formatJson(json).replace(/\s/g, "")).toBe(json);
});

test("JSON is indented as the engine would indent it", () => {
  const property = fc.property(fc.jsonValue({ maxDepth: 4 }), (value) => {
    expect(formatJson(JSON.stringify(value))).toBe(JSON.stringify(value, null, 2));
  });
  fc.assert(property, SEEDED);
});

test("search params survive the URL, and a bad one is dropped", () => {
  const read = searchParams({ q: text, page: integer, tab: oneOf("log") });
  const property = fc.property(fc.string({ minLength: 1, unit: "grapheme" }), fc.integer(), (q, page) => {
    expect(read(parseSearch(stringifySearch({ q, page })))).toEqual({ q, page });
  });
  fc.assert(property, SEEDED);
  expect(read(parseSearch("?q=9007199254740993&page=x&tab=y"))).toEqual({ q: "9007199254740993" });
});

test("durations, ages and sizes round into the next unit", () => {
  expect([0.423, 999.6, 59_990, 200_000, 3_599_900].map(formatDuration)).toEqual([
    "0.42 ms",
    "1 s",
    "1 min",
    "3 min 20 s",
    "1 h",
  ]);
  expect([formatRelative(0, 300_000), formatRelative(7_200_000, 0)]).toEqual(["5 min ago", "in 2 h"]);
  expect([0, 1536n].map(formatBytes)).toEqual(["0 B", "1.5 KiB"]);
});

test("a form gets plain controls for nullable types and constants, and exact defaults", () => {
  const json = `{"$defs": {"id": {"type": "integer", "default": 9007199254740993}}, "properties": {
    "id": {"$ref": "#/$defs/id"},
    "note": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": null},
    "size": {"oneOf": [{"const": 1}, {"const": 2}]},
    "any": true}}`;
  const { note, size, any } = formSchemaOf(json).properties;
  expect([note, size, any].map((schema) => controlFor(schema, undefined))).toEqual([
    "text",
    "choice",
    "json",
  ]);
  expect(controlFor(size, "{{ a }}")).toBe("json");
  expect(defaultsOf(json)).toBe('{\n  "id": 9007199254740993\n}');
});
