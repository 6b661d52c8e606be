// Makes a plugin's archive, whose bytes depend only on the names and contents of its files.

import { createWriteStream, existsSync, readFileSync } from "node:fs";
import { readFile, realpath, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import ignore, { type Ignore } from "ignore";
import { decode } from "#decode";
import { isWithin } from "../../base/paths.js";
import { BLOCK_BYTES, END_OF_TAR, tarHeader, tarPadding } from "../../base/tar.js";
import { MANIFEST_FILE, type Manifest, readManifest } from "../manifest/manifest.js";
import {
  digestOf,
  type Entry,
  type Filter,
  holdsBytes,
  invalidPackage,
  listEntries,
  MAX_ENTRIES,
  packageTooLarge,
  SIGNATURE_FILE,
  tooManyEntries,
} from "./contents.js";
import { isNeverCopied } from "./copy.js";
import { sign } from "./signature.js";
import { statedVersion } from "./versions.js";

interface PackOptions {
  readonly outDir: string;
  readonly maxBytes: number;
  /** The SSH key to sign with. */
  readonly key?: string | undefined;
}

/** In each folder, only the first of these that exists counts. */
const IGNORE_FILES = [".tenonignore", ".gitignore"];
const IGNORED_BY_DEFAULT = ["node_modules", ".env", ".DS_Store", "*.egg-info/", ".*_cache/"];
/** These are packed even if they are ignored, since they say what is installed. */
const ALWAYS_PACKED = [MANIFEST_FILE, "package-lock.json", "npm-shrinkwrap.json", "go.sum", "Cargo.lock"];
const TAR_TYPES = { folder: "Directory", file: "File", executable: "File", link: "SymbolicLink" } as const;
/** Some tools take the time 0 for a fault. */
const TIME = new Date("2000-01-01T00:00:00Z");
const GZIP_SYSTEM_OFFSET = 9;
const GZIP_UNIX = 3;

/** Writes NAME-VERSION.tgz, and returns its path. It runs none of the plugin's code. */
export async function pack(dir: string, { outDir, maxBytes, key }: PackOptions): Promise<string> {
  const manifest = readManifest(dir);
  const { name } = manifest;
  if (!(await stat(dir)).isDirectory())
    throw invalidPackage(`${dir} is a single file. To pack it, put it in a folder with a ${MANIFEST_FILE}`);
  const version = statedVersion(dir, manifest);
  if (!version)
    throw invalidPackage(`${name} has no version: add one to ${MANIFEST_FILE}, as in version: 1.0.0`);
  if (!/^v?\d[\w.+!-]*$/.test(version)) throw invalidPackage(`"${version}" is not a version, such as 1.2.0`);

  const root = await realpath(dir);
  const entries = (await listEntries(root, packedFiles(root, name))).map((entry) => withOwnLink(root, entry));
  checkPrograms(manifest, entries);
  // With an agent, the key is given by its public half.
  const keyFile = key && existsSync(key) && (await realpath(key)).replace(/\.pub$/, "");
  if (entries.some(({ path }) => join(root, path) === keyFile))
    throw invalidPackage(
      `${keyFile} is the signing key, and would be packed. Move it out of the plugin's folder`,
    );
  await checkSize(root, entries, maxBytes);
  const signature =
    key === undefined ? undefined : await sign({ name, digest: await digestOf(root, entries) }, key);

  async function* blocks(): AsyncGenerator<Buffer> {
    yield member({ path: name, kind: "folder" });
    for (const entry of entries) {
      const content = holdsBytes(entry.kind) ? await readFile(join(root, entry.path)) : undefined;
      yield member({ ...entry, path: join(name, entry.path) }, content);
    }
    if (signature) yield member({ path: join(name, SIGNATURE_FILE), kind: "file" }, signature);
    yield END_OF_TAR;
  }
  const archive = resolve(outDir, `${name}-${version}.tgz`);
  const draft = `${archive}.${process.pid}.tgz`;
  try {
    await pipeline(blocks, createGzip(), withFixedSystem, createWriteStream(draft));
    await rename(draft, archive);
  } finally {
    await rm(draft, { force: true });
  }
  return archive;
}

function packedFiles(root: string, name: string): Filter {
  const rulesByFolder = new Map<string, Ignore>();
  const rulesOf = (folder: string): Ignore => {
    const known = rulesByFolder.get(folder);
    if (known) return known;
    const rules = ignore({ ignorecase: false }).add(folder === "." ? IGNORED_BY_DEFAULT : []);
    const file = IGNORE_FILES.map((each) => join(root, folder, each)).find(existsSync);
    if (file) rules.add(decode(readFileSync(file), { isLenient: true }));
    rulesByFolder.set(folder, rules);
    return rules;
  };
  const ownArchive = new RegExp(`^${name}-v?\\d.*\\.tgz$`);
  return (path, item) => {
    if (isNeverCopied(join(root, path)) || path === SIGNATURE_FILE || ownArchive.test(basename(path)))
      return false;
    if (ALWAYS_PACKED.includes(path)) return true;
    // As in Git, the nearest folder that has a rule for it decides.
    for (let folder = dirname(path); ; folder = dirname(folder)) {
      const { ignored, unignored } = rulesOf(folder).test(
        relative(folder, path) + (item.isDirectory() ? "/" : ""),
      );
      if (ignored || unignored || folder === ".") return !ignored;
    }
  };
}

/** Makes a link relative, so that it holds wherever the package is unpacked. */
function withOwnLink(root: string, entry: Entry): Entry {
  if (entry.target === undefined) return entry;
  const folder = dirname(join(root, entry.path));
  const destination = resolve(folder, entry.target);
  if (!isWithin(root, destination))
    throw invalidPackage(
      `${entry.path} is a link to ${entry.target}, outside the plugin's folder. Put a copy there`,
    );
  return { ...entry, target: relative(folder, destination) || "." };
}

/** A program that is ignored, and that no build makes again, would be missed only by whoever installs it. */
function checkPrograms({ dir, entry, tools = {}, build }: Manifest, entries: readonly Entry[]): void {
  if (build) return;
  const main =
    entry.kind === "command" ? entry.command[0] : entry.kind === "node" ? entry.module : entry.target;
  for (const program of [main, ...Object.values(tools).map(({ run }) => run[0])]) {
    const file = resolve(dir, program ?? "");
    if (!program?.includes("/") || !isWithin(dir, file) || !existsSync(file)) continue;
    const path = relative(dir, file);
    const isInstalledLater = path.startsWith("node_modules/");
    if (isInstalledLater || entries.some((each) => each.kind !== "folder" && isWithin(each.path, path)))
      continue;
    const remedy = `Give ${MANIFEST_FILE} a build that makes it, or write a .tenonignore that does not list it`;
    throw invalidPackage(`${path} is ignored, so the package could not start. ${remedy}`);
  }
}

async function checkSize(root: string, entries: readonly Entry[], maxBytes: number): Promise<void> {
  // The top folder and the signature count too.
  if (entries.length + 2 > MAX_ENTRIES) throw tooManyEntries(root);
  let bytes = 0;
  for (const { path, kind } of entries)
    bytes += BLOCK_BYTES + (holdsBytes(kind) ? (await stat(join(root, path))).size : 0);
  if (bytes > maxBytes) throw packageTooLarge(root, maxBytes);
}

function member({ path, kind, target }: Entry, content: Buffer = Buffer.alloc(0)): Buffer {
  const names = { path: kind === "folder" ? `${path}/` : path, ...(target && { linkpath: target }) };
  const mode = kind === "file" ? 0o644 : 0o755;
  const header = tarHeader({ ...names, type: TAR_TYPES[kind], mode, size: content.length, mtime: TIME });
  return Buffer.concat([header, content, tarPadding(content.length)]);
}

/** zlib notes in the header which operating system it runs on. */
async function* withFixedSystem(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let isFirst = true;
  for await (const chunk of chunks) {
    if (isFirst) chunk[GZIP_SYSTEM_OFFSET] = GZIP_UNIX;
    isFirst = false;
    yield chunk;
  }
}
