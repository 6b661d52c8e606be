import { expect, test } from "vitest";
import { nearest } from "../../broker/base/nearest.js";

test("two swapped letters are nearer than two other edits", () => {
  expect(nearest("stauts", ["start", "status"])).toEqual(["status"]);
});
