import { expect, test } from "vitest";
import { withCleanups } from "../../broker/daemon/cleanups.js";

test.each([
  ["a cleanup", async () => {}, "third"],
  ["the work", () => Promise.reject(new Error("work")), "work"],
])(
  "when %s throws, every cleanup runs, the last first, and the first failure is thrown",
  async (_, work, cause) => {
    const ran = [];
    const finished = withCleanups((defer) => {
      defer(() => ran.push("first"));
      defer(() => Promise.reject(new Error("second")));
      defer(() => {
        ran.push("third");
        throw new Error("third");
      });
      return work();
    });
    await expect(finished).rejects.toThrow(cause);
    expect(ran).toEqual(["third", "first"]);
  },
);
