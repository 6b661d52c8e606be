import { expect, test } from "vitest";
import { fieldChecker, LABEL, REQUIRED_LABEL, range } from "../../broker/base/schemas/fields.js";

const check = fieldChecker({
  displayName: REQUIRED_LABEL,
  minTrust: range(0, 1),
  mode: { enum: ["", "fast", "slow"] },
  tags: { maxItems: 2, items: LABEL },
  texts: { items: { minLength: 1 } },
});

function violationsOf(request, problems) {
  try {
    check(request, problems);
    return [];
  } catch (error) {
    expect(error.reason).toBe("INVALID_FIELD");
    return error.violations.map(({ path, message }) => `${path} ${message}`);
  }
}

test.each([
  [{}, []],
  [{ displayName: "é".repeat(512), minTrust: 1, mode: "", tags: ["", ""], texts: [" "] }, []],
  [{ displayName: " \n" }, ["/display_name must not be empty"]],
  [{ tags: ["a", "é".repeat(513)] }, ["/tags/1 has 1026 bytes, and the limit is 1024"]],
  [{ tags: ["a", "b", "c"] }, ["/tags has 3 items, and the limit is 2"]],
  [{ minTrust: Number.NaN }, ["/min_trust must be from 0 to 1, not NaN"]],
  [{ minTrust: Number.POSITIVE_INFINITY }, ["/min_trust must be from 0 to 1, not Infinity"]],
  [{ mode: "other" }, ["/mode must be one of fast, slow"]],
])("request %# gets its violations, with paths as the protos spell them", (request, expected) => {
  expect(violationsOf(request)).toEqual(expected);
});

test("problems that the caller found are reported with the schema's", () => {
  expect(violationsOf({ displayName: "" }, { parent_id: "is needed", key: false })).toEqual([
    "/display_name must not be empty",
    "/parent_id is needed",
  ]);
  expect(violationsOf({}, { key: false })).toEqual([]);
});

test("a list of very many bad items gets its first twenty violations", () => {
  const violations = violationsOf({ texts: Array(100_000).fill("") });
  expect(violations).toEqual(Array.from({ length: 20 }, (_, index) => `/texts/${index} must not be empty`));
});
