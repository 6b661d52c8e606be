import { expect, test } from "vitest";
import { summaryOf } from "../../broker/cli/client/tools.js";

test.each([
  ["", ""],
  ["Read a file. Paths are relative.", "Read a file."],
  ["\n  Read a file\n\n  and more", "Read a file"],
  ["Read a file\r\nArgs:\r\n  path: where", "Read a file"],
  ["Read a file from\n  the disk. Then stop.", "Read a file from\n  the disk."],
  [
    "Read a file, e.g. README.md, in approx. no time. Then stop.",
    "Read a file, e.g. README.md, in approx. no time.",
  ],
  ["读取文件。路径是相对的。", "读取文件。"],
])("%j is summed up as %j", (description, summary) => {
  expect(summaryOf(description)).toBe(summary);
});
