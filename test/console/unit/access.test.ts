import { expect, test } from "vitest";
import { newToken } from "../../../broker/policy/access/new-token.js";
import { MIN_SOURCE_SCORE } from "../../../broker/policy/trust/trust.js";
import { describeRights, requestOf } from "../../../console/src/screens/access/tokens/request.js";
import {
  DISTRUSTED_BELOW,
  mayDistrust,
  parseScore,
} from "../../../console/src/screens/access/trust/scores.js";

const draft = { name: "a", isConfined: false, permissions: [], patterns: [], stackIds: [], lifetimeHours: 0 };
const rightsOf = (change) => describeRights(newToken(requestOf({ ...draft, ...change }), new Set()).stored);

test("choosing nothing never asks for a token with the defaults", () => {
  expect(requestOf({ ...draft, patterns: ["*"] })).toBeUndefined();
  expect(requestOf({ ...draft, isConfined: true, permissions: ["llm"] })).toBeUndefined();
});

test("a token gets what the form shows, and nothing from its hidden fields", () => {
  const patterns = ["a.*", "!a.b"];
  expect(rightsOf({ permissions: ["llm"], patterns })).toBe("llm");
  expect(rightsOf({ permissions: ["llm", "tools.call"], patterns })).toBe("llm, tools.call (a.*, !a.b)");
  expect(rightsOf({ permissions: ["llm"], patterns, isConfined: true })).toBe("Only call a.*, !a.b");
});

test("every change that could distrust a source is previewed", () => {
  expect(DISTRUSTED_BELOW).toBe(MIN_SOURCE_SCORE);
  expect(["memory", "general", "shop"].map((domain) => mayDistrust("plugin:a", domain, 0))).toEqual([
    true,
    true,
    false,
  ]);
  expect(["0.29", "0.3", "", "."].map((text) => mayDistrust("client:a", "memory", parseScore(text)))).toEqual(
    [true, false, false, false],
  );
  expect(mayDistrust("example.org", "general", 0)).toBe(false);
});
