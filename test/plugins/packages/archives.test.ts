import {
  chmodSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { afterAll, expect, test } from "vitest";
import { describeOrigin } from "../../../broker/plugins/install/origin.js";
import { unpack } from "../../../broker/plugins/install/unpack.js";
import { isLower } from "../../../broker/plugins/install/versions.js";
import { writeFiles } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { folderOf, packed, tarball } from "./support.js";

const scratch = { dir: mkdtempSync(join(tmpdir(), "tenon-archives-")) };
afterAll(() => rmSync(scratch.dir, { recursive: true }));

const MANIFEST = "command: [./run]\nversion: 1.2.0\n";
function source(files) {
  const dir = folderOf(scratch, "tool", { "tool/plugin.yaml": MANIFEST, "tool/run": "" });
  writeFiles(dir, files);
  return dir;
}

function unpacked(bytes, dir = mkdtempSync(join(scratch.dir, "into-"))) {
  writeFileSync(join(dir, "given"), bytes);
  const options = { label: "flat-1.0.0.tgz", maxBytes: 100_000, signal: new AbortController().signal };
  return unpack(join(dir, "given"), dir, options);
}

test("the same source gives the same bytes, whatever its times, umask and place", async () => {
  const [first, second] = [source({ a: "1", b: "2" }), source({ b: "2", a: "1" })];
  utimesSync(join(second, "a"), 5, 5);
  chmodSync(join(second, "b"), 0o600);
  symlinkSync("a", join(first, "link"));
  symlinkSync(join(second, "a"), join(second, "link"));
  await packed(second, { outDir: second });
  const [one, two] = [await packed(first), await packed(second, { outDir: second })];
  expect(basename(one)).toBe("tool-1.2.0.tgz");
  expect(readFileSync(two)).toEqual(readFileSync(one));
});

test("an archive keeps modes, links, long names and lock files, and leaves out what is ignored", async () => {
  const long = `${"é".repeat(120)}.txt`;
  const ignored = [".env", ".git/HEAD", ".tenon/x", "node_modules/x", "bin/x", "a.log", "sub/private"];
  const dir = source({
    ...Object.fromEntries(ignored.map((path) => [path, ""])),
    ".gitignore": "/bin/\n*.log\n*.lock\n",
    "sub/.gitignore": "private\n!kept.log\n",
    "sub/kept.log": "",
    "Cargo.lock": "",
    [long]: "long",
  });
  chmodSync(join(dir, "run"), 0o700);
  symlinkSync("../run", join(dir, "sub/link"));
  const copy = await unpacked(readFileSync(await packed(dir)));
  const kept = [
    ".gitignore",
    "Cargo.lock",
    "plugin.yaml",
    "run",
    "sub",
    "sub/.gitignore",
    "sub/kept.log",
    "sub/link",
  ];
  expect(readdirSync(copy, { recursive: true }).sort()).toEqual([...kept, long]);
  expect([statSync(join(copy, "run")).mode & 0o100, readlinkSync(join(copy, "sub/link"))]).toEqual([
    0o100,
    "../run",
  ]);
});

test.each([
  ["package.json", '{"version": "2.0.0"}'],
  ["pyproject.toml", '[project]\nversion = "2.0.0"'],
  ["Cargo.toml", '[package]\nversion = "2.0.0"'],
])("the version may come from %s, unless the manifest has one", async (file, text) => {
  const name = async (manifest) => basename(await packed(source({ "plugin.yaml": manifest, [file]: text })));
  expect([await name("command: [./run]"), await name(MANIFEST)]).toEqual([
    "tool-2.0.0.tgz",
    "tool-1.2.0.tgz",
  ]);
});

test("pack refuses what could not be installed", async () => {
  const why = async (dir, options) => (await failureOf(packed(dir, options))).message;
  expect(await why(source({ "plugin.yaml": "command: [./run]" }))).toMatch(/has no version/);
  const odd = source({ "plugin.yaml": "command: [./run]", "package.json": '{"version": "1/../../x"}' });
  expect(await why(odd)).toMatch(/is not a version/);
  expect(await why(source({ ".gitignore": "run" }))).toMatch(/run is ignored.*\.tenonignore/);
  await packed(source({ ".gitignore": "run", ".tenonignore": "" }));
  expect(await why(source({ big: "x".repeat(9000) }), { maxBytes: 9000 })).toMatch(/max_package_bytes/);
  const linked = source({});
  symlinkSync("..", join(linked, "up"));
  expect(await why(linked)).toMatch(/up is a link to \.\., outside/);
});

const link = (linkpath) => ({ type: "SymbolicLink", linkpath });
test.each([
  ["a path that climbs", tarball({ "tool/../../../out": "" }), /outside/],
  ["an absolute path", tarball({ [join(scratch.dir, "out")]: "" }), /outside/],
  ["a link that climbs", tarball({ "tool/up": link("..") }), /outside/],
  ["an absolute link", tarball({ "tool/up": link(scratch.dir) }), /outside/],
  ["a link that climbs through another", tarball({ "tool/a": link("."), "tool/b": link("a/..") }), /outside/],
  [
    "a file below a link",
    tarball({ "tool/up": link("../../.."), "tool/up/out": "" }),
    /below a file or a link/,
  ],
  ["a name that is there twice", tarball({ "tool/a": "", "tool/./a": "" }), /twice/],
  ["a hard link", tarball({ "tool/a": { type: "Link", linkpath: "../given" } }), /type Link/],
  ["a pipe", tarball({ "tool/a": { type: "FIFO" } }), /type FIFO/],
  [
    "too many bytes",
    tarball({ "tool/a": "0".repeat(200_000) }),
    /over 100000 bytes \(limits\.max_package_bytes/,
  ],
  ["two layers of gzip", gzipSync(tarball({ "tool/a": "" })), /not a \.tgz/],
  [
    "half a file",
    gzipSync(gunzipSync(tarball({ "tool/a": "0".repeat(2000) })).subarray(0, 1024)),
    /cut short/,
  ],
  ["a web page", Buffer.from("<html>"), /not a \.tgz/],
])("an archive with %s is refused", async (_what, bytes, message) => {
  const dir = mkdtempSync(join(scratch.dir, "into-"));
  expect((await failureOf(unpacked(bytes, dir))).message).toMatch(message);
  for (const place of [dir, scratch.dir]) expect(readdirSync(place)).not.toContain("out");
});

test("other tools' archives get a plugin's name for their folder, and plain modes", async () => {
  const folder = async (entries) => basename(await unpacked(tarball(entries)));
  expect(await folder({ "./": { type: "Directory" }, "./plugin.yaml": "" })).toBe("flat");
  expect(await folder({ "wallet-1.2.0/plugin.yaml": "" })).toBe("wallet");
  expect(await folder({ "package/package.json": '{"name": "@acme/wallet"}' })).toBe("wallet");
  const dir = await unpacked(tarball({ "tool/run": { mode: 0o6777 } }));
  expect(statSync(join(dir, "run")).mode & 0o6122).toBe(0o100);
});

test("versions are ordered as npm and Python order them", () => {
  const rows = [
    ["1.0.0-beta.2", "1.0.0-beta.10", "1.9.0", "1.10.0"],
    ["1.0.dev1", "1.0a1", "1.0rc1", "1.0", "1.0.post1", "1.0.1", "1!0.1"],
  ];
  for (const row of rows)
    for (const [i, a] of row.entries())
      expect(row.map((b) => isLower(a, b))).toEqual(row.map((_, j) => i < j));
});

test.each([
  [
    "gitUrl",
    "git+https://me:hunter22@example.test/a.git?key=hunter22#v1",
    "git+https://example.test/a.git#v1",
  ],
  ["gitUrl", "https://me:hun/ter#22@example.test/a.git", "https://example.test/a.git"],
  ["archiveUrl", "https://example.test/@acme/a@1.tgz?token=hunter22", "https://example.test/@acme/a@1.tgz"],
  ["npm", "@acme/a@^1", "npm:@acme/a@^1"],
  ["npm", "a@https://me:hunter22@example.test/a", "npm:example.test/a"],
])("the origin %s %s is shown without credentials", (kind, value, shown) => {
  expect(describeOrigin({ case: kind, value })).toBe(shown);
});
