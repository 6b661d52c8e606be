import fc from "fast-check";
import { expect } from "vitest";
import { Code } from "#sdk/errors";
import { oddText } from "../api/faults/arbitraries.js";

const syntax = fc.constantFrom(..."{}[]\",:\\'0-.e \n\r\0", "{{", "}}", "\\u", "null");

/** The bytes of a text with up to three edits, each of which deletes a few and inserts a few. */
export function damaged(texts: fc.Arbitrary<string>) {
  const inserted = fc.oneof(syntax, fc.constant(""), fc.uint8Array({ maxLength: 2 }));
  const edits = fc.array(fc.tuple(fc.noBias(fc.nat()), fc.nat(3), inserted), { minLength: 1, maxLength: 3 });
  return fc.tuple(texts, edits).map(([text, list]) =>
    list.reduce((bytes, [place, length, insert]) => {
      const at = place % (bytes.length + 1);
      return Buffer.concat([bytes.subarray(0, at), Buffer.from(insert), bytes.subarray(at + length)]);
    }, Buffer.from(text)),
  );
}

const oddValue = fc.oneof(
  oddText,
  fc.jsonValue({ maxDepth: 1 }),
  fc.constantFrom(undefined, null, -1, 0.5, 2 ** 31, 2 ** 53, 1e300, [], {}, [null]),
);

function placesIn(holder) {
  if (typeof holder !== "object" || holder === null) return [];
  return Object.keys(holder).flatMap((key) => [[holder, key], ...placesIn(holder[key])]);
}

/** A copy of a JSON value in which one member, at any depth, is replaced or missing. */
export function altered(values: fc.Arbitrary<object>) {
  return fc.tuple(values, fc.noBias(fc.nat()), oddValue).map(([value, place, replacement]) => {
    const copy = structuredClone(value);
    const places = placesIn(copy);
    const [holder, key] = places[place % places.length];
    holder[key] = replacement;
    return copy;
  });
}

export const cutSizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1, maxLength: 6 });

/** Cuts the bytes into pieces of these sizes, in turn. */
export function cut(bytes: Buffer, sizes: number[]) {
  const pieces = [];
  for (let at = 0; at < bytes.length; at += pieces.at(-1).length) {
    pieces.push(bytes.subarray(at, at + sizes[pieces.length % sizes.length]));
  }
  return pieces;
}

/** What a slip in the daemon's own code says, even where it is caught and passed on as the caller's fault. */
export const SLIP =
  /Cannot read propert|is not a function|is not iterable|call stack|\[object Object\]|SQLITE_/;

export function expectClearRefusal({ code, message }) {
  expect(["InvalidArgument", "FailedPrecondition", "ResourceExhausted"], message).toContain(Code[code]);
  expect(message).not.toMatch(SLIP);
}

export function outcomeOf(work) {
  try {
    return { value: work() };
  } catch (error) {
    return { error: error.message };
  }
}
