import fc from "fast-check";
import { expect, test } from "vitest";
import { itemsOf, membersOf, objectOf } from "../../plugins/builtin/dist/json-text.js";

const awkward = fc.string({ unit: fc.constantFrom(...'"\\[]{},: \nu\u2028') });
const value = fc.oneof(fc.jsonValue(), awkward, fc.dictionary(awkward, fc.array(awkward)));

test("any JSON comes apart as JSON.parse reads it, and goes together again", () => {
  const property = fc.property(fc.dictionary(awkward, value), fc.nat(2), (object, indent) => {
    const json = JSON.stringify(object, null, indent);
    expect(JSON.parse(objectOf(membersOf(json)))).toEqual(JSON.parse(json));
    const list = JSON.stringify(Object.values(object), null, indent);
    expect(Array.from(itemsOf(list), (item) => JSON.parse(item))).toEqual(JSON.parse(list));
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
});
