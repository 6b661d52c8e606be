import {
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { prepareFolder, saveContent } from "../../broker/cli/client/save-content.js";

async function folder() {
  const root = mkdtempSync(join(tmpdir(), "tenon-save-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  await prepareFolder(join(root, "out"));
  return join(root, "out");
}

const file = (uri, more = { blob: "AQID" }) => ({ type: "resource", resource: { uri, ...more } });
const save = (dir, ..._content) => saveContent(JSON.stringify({ _content }), dir);

test("audio and files are saved, and the rest of the output stays exact", async () => {
  const dir = await folder();
  const kept = [{ type: "text", text: "Hi" }, { type: "resource_link", uri: "file:///a" }, null];
  const blocks = [
    { type: "audio", mimeType: "audio/mpeg", data: "+/8=" },
    file("notes://day/é.md", { text: "é" }),
  ];
  const json = `{"n":9007199254740993,"_content":${JSON.stringify([...blocks, ...kept])}}`;
  const { outputJson, paths, problems } = await saveContent(json, dir);
  expect([paths, problems]).toEqual([[join(dir, "audio.mp3"), join(dir, "é.md")], []]);
  expect(paths.map((path) => readFileSync(path, "hex"))).toEqual(["fbff", "c3a9"]);
  expect(outputJson).toContain('"n":9007199254740993');
  expect(JSON.parse(outputJson)._content).toEqual([
    { type: "audio", mimeType: "audio/mpeg", path: paths[0] },
    file("notes://day/é.md", { path: paths[1] }),
    ...kept,
  ]);
});

test.each([
  ["file:///my%20data.bin?v=2#top", "my data.bin"],
  ["file:///../../up.txt", "up.txt"],
  ["file:///..%2F..%2Fup.txt", "up.txt"],
  ["C:\\temp\\up.txt", "up.txt"],
  ["file:///..", "file.bin"],
  ["file:///.profile", "profile"],
  ["file:///-rf", "rf"],
  ["file:///a%00b%0A100%", "a_b_100%"],
  [`file:///${"本".repeat(300)}.pdf`, `${"本".repeat(66)}.pdf`],
  [undefined, "file.bin"],
])("the file at %s stays in the folder", async (uri, name) => {
  const dir = await folder();
  await save(dir, file(uri));
  expect([readdirSync(dirname(dir)), readdirSync(dir)]).toEqual([["out"], [name]]);
});

test("no file is overwritten, and no link is followed", async () => {
  const dir = await folder();
  writeFileSync(join(dir, "a.txt"), "mine");
  symlinkSync("../outside", join(dir, "a-2.txt"));
  const { paths } = await save(dir, file("a.txt"), file("a.txt"));
  expect(paths.map((path) => basename(path))).toEqual(["a-3.txt", "a-4.txt"]);
  expect([readFileSync(join(dir, "a.txt"), "utf8"), existsSync(join(dir, "../outside"))]).toEqual([
    "mine",
    false,
  ]);
});

test("a folder that cannot be made is refused, and one that has gone loses no content", async () => {
  const dir = await folder();
  writeFileSync(join(dir, "taken"), "");
  await expect(prepareFolder(join(dir, "taken"))).rejects.toThrow(/Cannot save to .*taken/);
  const { outputJson, problems } = await save(join(dir, "gone"), file("a.txt"));
  expect([JSON.parse(outputJson), problems]).toEqual([
    { _content: [file("a.txt")] },
    [expect.stringContaining("ENOENT")],
  ]);
});
