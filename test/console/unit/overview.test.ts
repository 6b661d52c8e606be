import { expect, test } from "vitest";
import { PERIODS, startOf } from "../../../console/src/screens/overview/periods.js";
import { axisTop, dotsPath, formatShare, linePath } from "../../../console/src/screens/overview/stats.js";

test("a period starts at the edge of a bucket, and its last bucket holds now", () => {
  expect(startOf(PERIODS["1h"], 100 * 60_000 + 59_999)).toBe(41 * 60_000);
});

test("a share never rounds to none or all, and an axis ends at a round number", () => {
  expect([0, 1, 2500, 9999, 10_000].map((part) => formatShare(part, 10_000))).toEqual([
    "0%",
    "<0.1%",
    "25%",
    ">99.9%",
    "100%",
  ]);
  expect([0, 3, 81, 1000].map(axisTop)).toEqual([2, 4, 100, 1000]);
});

test("a line breaks where no call ran, and a lone value is a dot", () => {
  expect(linePath([1, 2, undefined, 4], 4)).toBe("M0.5 0.75L1.5 0.5M3.5 0");
  expect(dotsPath([1, 2, undefined, 4], 4)).toBe("M3.5 0h0");
});
