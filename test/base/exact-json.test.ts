import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { compareDecimals, isMultiple, toDecimal } from "../../dist/broker/base/json/decimal.js";
import { parseExact, stringifyExact } from "../../dist/broker/base/json/exact.js";
import { countKeys, findRepeatedKey, scanJson } from "../../dist/broker/base/json/scan.js";
import { didYouMean, nearest } from "../../dist/broker/base/nearest.js";

const seeded = { seed: 1, numRuns: 300 };

describe("exact JSON", () => {
  it.each([
    '{"id":9007199254740993,"n":1,"list":[1.10,1e2,-0,1E400,0.1000000000000000000001]}',
    '{"__proto__":{"__proto__":1.0},"text":"1.0 \\" 2.0\\\\"}',
    '{"literal":"1","toJSON":2.0}',
    "12345678901234567890",
  ])("writes %s back as it was", (text) => {
    expect(stringifyExact(parseExact(text))).toBe(text);
  });

  it("gives plain numbers where they lose nothing", () => {
    expect(parseExact('{"a":[1,-2.5]}')).toStrictEqual({ a: [1, -2.5] });
  });

  it("writes bigints, and otherwise agrees with JSON.stringify", () => {
    expect(stringifyExact({ a: 2n ** 64n, b: undefined, c: [undefined] })).toBe(
      '{"a":18446744073709551616,"c":[null]}',
    );
    fc.assert(
      fc.property(fc.jsonValue(), fc.constantFrom(0, 2), (value, indent) => {
        expect(stringifyExact([1n, value], indent)).toBe(JSON.stringify([1, value], null, indent));
      }),
      seeded,
    );
  });

  it("counts the keys that JSON.parse finds", () => {
    fc.assert(
      fc.property(fc.json(), (text) => {
        expect(scanJson(text).keyCount).toBe(countKeys(JSON.parse(text)));
        expect(findRepeatedKey(text)).toBeUndefined();
      }),
      seeded,
    );
  });

  it("compares and divides as integers do", () => {
    const integer = fc.bigInt({ min: -(10n ** 30n), max: 10n ** 30n });
    fc.assert(
      fc.property(integer, integer, fc.bigInt({ min: 1n, max: 64n }), (a, b, step) => {
        const hundredths = (n) => toDecimal(`${n}e-2`);
        expect(Math.sign(compareDecimals(hundredths(a), hundredths(b)))).toBe(Math.sign(Number(a - b)));
        expect(isMultiple(toDecimal(`${a}`), hundredths(step))).toBe((a * 100n) % step === 0n);
      }),
      seeded,
    );
  });
});

describe("nearest", () => {
  it("ranks candidates, whatever the letter case or the word's length", () => {
    expect(nearest("WALET.pay", ["shelf.add", "wallet.pays", "wallet.pay"], 2)).toEqual([
      "wallet.pay",
      "wallet.pays",
    ]);
    expect(nearest("x".repeat(1 << 24), ["a", "xx"])).toEqual(["xx"]);
  });

  it("suggests only what resembles the word", () => {
    expect(didYouMean("comand", ["name", "command"])).toBe('; did you mean "command"?');
    expect(didYouMean("zebra", ["name", "command"])).toBe("");
  });
});
