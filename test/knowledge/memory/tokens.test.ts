import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { countTokens as exactTokens } from "gpt-tokenizer/encoding/cl100k_base";
import { expect, test } from "vitest";
import { countTokens, estimateTokens, fitsTokens } from "../../../broker/knowledge/memory/load/tokens.js";

test("prose of any length counts as its tokens and a tenth more", () => {
  const text = "Ferries leave at noon, и в полночь; 每天两班。 ".repeat(100);
  expect(estimateTokens(text)).toBe(Math.ceil((exactTokens(text) * 11) / 10));
});

test("a special token is text, and white space costs by its length", () => {
  expect(estimateTokens("<|endoftext|>")).toBe(8);
  expect(estimateTokens(" ".repeat(8000))).toBe(1000);
});

test("the three ways to count agree", async () => {
  const text = fc.oneof(fc.string({ unit: "binary", maxLength: 700, size: "max" }), fc.lorem());
  const property = fc.asyncProperty(text, async (it) => {
    const tokens = estimateTokens(it);
    expect(await countTokens(it)).toBe(tokens);
    expect([await fitsTokens(it, tokens), await fitsTokens(it, tokens - 1)]).toEqual([true, false]);
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test("other work runs while a long run of letters is counted", async () => {
  const counting = countTokens("ab".repeat(50_000));
  expect(await Promise.race([counting, setImmediate("other work")])).toBe("other work");
  expect(await counting).toBeGreaterThan(50_000);
});
