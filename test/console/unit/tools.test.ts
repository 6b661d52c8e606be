import { expect, test } from "vitest";
import { Code, TenonError } from "#sdk/errors";
import { contentOf } from "../../../console/src/screens/tools/content.js";
import { categoriesOf, entriesOf, toolsMatching } from "../../../console/src/screens/tools/filter.js";
import { standingViolations } from "../../../console/src/screens/tools/violations.js";

const tool = (id, category, description = "", title = "") => ({
  id,
  alias: "",
  definition: { category, description, title },
});
const TOOLS = [
  tool("a.list", "Aisle 10", "Use it before files.read"),
  tool("files.read_all", "Aisle 2"),
  tool("files.read", "Aisle 2", "", "Open a Document"),
];
const found = (query) => toolsMatching(entriesOf(TOOLS), query).map(({ id }) => id);

test("a search needs every word, and puts the id first, then names, then descriptions", () => {
  expect(found(" FILES.read ")).toEqual(["files.read", "files.read_all", "a.list"]);
  expect(found("docu files")).toEqual(["files.read"]);
  expect(found("(.*")).toEqual([]);
  expect(found("")).toEqual(TOOLS.map(({ id }) => id));
});

test("categories are counted and sorted, and the chosen one stays listed", () => {
  expect(categoriesOf(TOOLS, "Gone").map(({ name, count }) => `${name}:${count}`)).toEqual([
    ":3",
    "Aisle 2:2",
    "Aisle 10:1",
    "Gone:0",
  ]);
});

test("content blocks are read, and what is malformed is shown as JSON", () => {
  const blocks = [
    { type: "text", text: "hi" },
    { type: "image", mimeType: "IMAGE/PNG; q=1", data: "_-8=\n" },
    { type: "image", mimeType: "image/png,<script>", data: "AAAA" },
    { type: "image", mimeType: "image/png", data: "not base64!" },
    null,
  ];
  expect(contentOf(`{"n":9007199254740993,"text":"hi","_content":${JSON.stringify(blocks)}}`)).toEqual({
    restJson: '{"n":9007199254740993}',
    blocks: [
      { kind: "text", name: "", text: "hi" },
      { kind: "image", name: "image.png", mimeType: "image/png", base64: "/+8" },
      { kind: "file", name: "file.bin", mimeType: "application/octet-stream", base64: "AAAA" },
      { kind: "other", json: JSON.stringify(blocks[3]) },
      { kind: "other", json: "null" },
    ],
  });
  for (const json of ['{"_content":"x"}', '{"_content":[', "{}"]) expect(contentOf(json)).toBeUndefined();
});

test("a violation stands until its field, or the union around it, is edited", () => {
  const violations = ["/a", "/ab", "/pay", "/pay/number"].map((path) => ({ path, message: "bad" }));
  const standing = (reason, json) =>
    standingViolations(
      new TenonError(Code.InvalidArgument, "", { reason, violations }),
      '{"pay":{}}',
      json,
    ).map(({ path }) => path);
  expect(standing("INVALID_INPUT", '{"a":null,"pay":{}}')).toEqual(["/ab", "/pay", "/pay/number"]);
  expect(standing("INVALID_INPUT", '{"pay":{"kind":1}}')).toEqual(["/a", "/ab"]);
  expect(standing("INVALID_OUTPUT", '{"pay":{}}')).toEqual([]);
});
