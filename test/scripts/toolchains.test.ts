import { expect, onTestFinished, test, vi } from "vitest";
import { missingTools } from "../../scripts/toolchains.js";

function withCi(value: string) {
  vi.stubEnv("CI", value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

test("only the missing tools are named", () => {
  withCi("");
  expect(missingTools("sh")).toBe("");
  expect(missingTools("no-such-compiler", "sh", "nor-this")).toBe("no-such-compiler, nor-this");
});

test("in CI a missing tool is an error", () => {
  withCi("true");
  expect(missingTools("sh")).toBe("");
  expect(() => missingTools("no-such-compiler")).toThrow("Not installed: no-such-compiler");
});
