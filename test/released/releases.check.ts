import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHECKOUT, RELEASES } from "./releases.js";

test("buf breaking compares the protos with those of the newest release", () => {
  const makefile = readFileSync(join(CHECKOUT, "Makefile"), "utf8");
  expect(makefile.match(/^RELEASED_REF := (.*)$/m)?.[1]).toBe(RELEASES.at(-1)?.commit);
});
