import { mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { walkFolder } from "../../../broker/cli/input/folder.js";
import { writeFiles } from "../../support/broker.js";

function tree(paths: string[], files = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "tenon-test-")));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  writeFiles(dir, { ...Object.fromEntries(paths.map((path) => [path, "text"])), ...files });
  return dir;
}

const filesIn = (root: string) =>
  [...walkFolder(root)].filter(({ kind }) => kind !== "skipped").map(({ path }) => path);

test("the nearest .gitignore decides, and cannot take back what is in an ignored folder", () => {
  const kept = [".../a.md", "a/b[1]/build/in.md", "a/keep.log", "a/top.md", "b/own.md"];
  const ignored = ["top.md", "x.log", "a/x.log", "a/own.md", "build/in.md", "a/b[1]/build/x.log"];
  const dir = tree([...kept, ...ignored], {
    ".gitignore": "*.log\n/top.md\nbuild/\n!build/in.md\n",
    "a/.gitignore": "!keep.log\nown.md\n!build/\n",
  });
  expect(filesIn(dir)).toEqual(kept);
});

test.each([
  ["CRLF and a BOM", "\ufeffcafé.md  \r\n# note\r\nb.md\r\n"],
  ["UTF-16", Buffer.from("\ufeffcafé.md\r\nb.md", "utf16le")],
  ["CR", "café.md\rb.md\r"],
  ["decomposed letters", "cafe\u0301.md\nIcon[\r]\nb.md"],
  ["a comment in Latin-1", Buffer.from("# caf\xe9\ncaf*\nb.md", "latin1")],
])("a .gitignore is read with %s", (_, text) => {
  expect(filesIn(tree(["a.md", "b.md", "café.md"], { ".gitignore": text }))).toEqual(["a.md"]);
});

test("the rules of the repository hold in a folder of it, unless they ignore that folder", () => {
  const dir = tree(["docs/a.md", "docs/draft.md", "docs/mine.md", "out/draft.md", ".git/a.md"], {
    ".gitignore": "draft.md\n/out\n",
    ".git/info/exclude": "docs/mine.md",
  });
  expect(filesIn(dir)).toEqual(["docs/a.md"]);
  expect(filesIn(join(dir, "docs"))).toEqual(["a.md"]);
  expect(filesIn(join(dir, "out"))).toEqual(["draft.md"]);
});

test("links, empty files, unknown formats and editors' leavings are skipped", () => {
  const dir = tree(["A.MD", "b.png", "._A.MD", "~$c.docx"], { "empty.md": "" });
  symlinkSync(dir, join(dir, "loop"));
  symlinkSync(join(dir, "A.MD"), join(dir, "link.md"));
  expect(filesIn(dir)).toEqual(["A.MD"]);
});
