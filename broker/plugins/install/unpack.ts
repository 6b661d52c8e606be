// Unpacks an archive that anyone may have made. Every entry is checked before the first is written.
import { createReadStream, createWriteStream } from "node:fs";
import { mkdir, mkdtemp, open, readdir, rename, symlink, truncate } from "node:fs/promises";
import { basename, dirname, isAbsolute, join } from "node:path";
import { PassThrough } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { extract, Parser, type ReadEntry } from "tar";
import { messageOf, TenonError } from "#sdk/errors";
import { pluginName } from "../manifest/python-project.js";
import { invalidPackage, isExecutable, MAX_ENTRIES, packageTooLarge, tooManyEntries } from "./contents.js";
import { ARCHIVE_SUFFIX } from "./origin.js";
import { readProjectFile } from "./versions.js";

interface UnpackOptions {
  /** What to call the archive in an error. Its last part names a plugin that has no other name. */
  readonly label: string;
  readonly maxBytes: number;
  readonly signal: AbortSignal;
}

const MAX_PATH_LENGTH = 1024;
const FILE_TYPES = ["File", "OldFile", "ContiguousFile"];
const TAR_MAGIC_OFFSET = 257;

/** Unpacks below `dir`, and returns the plugin's folder. */
export async function unpack(archive: string, dir: string, options: UnpackOptions): Promise<string> {
  const { label, maxBytes, signal } = options;
  const scratch = await mkdtemp(join(dir, "unpacked-"));
  const [tarFile, files] = [join(scratch, ".tar"), join(scratch, ".files")];
  try {
    // A web server may have taken off the compression already.
    const decompress = (await hasAt(archive, 0, "\x1f\x8b")) ? createGunzip() : new PassThrough();
    const limit = atMost(maxBytes, `${label}, unpacked,`);
    await pipeline(createReadStream(archive), decompress, limit, createWriteStream(tarFile), { signal });
    const links = await checkEntries(tarFile, options);
    await mkdir(files);
    await extract({
      file: tarFile,
      cwd: files,
      strict: true,
      preserveOwner: false,
      noMtime: true,
      maxReadSize: 2 ** 18,
      filter: (_path, entry) => {
        const read = entry as ReadEntry;
        read.mode = read.type === "Directory" || isExecutable(read.mode ?? 0) ? 0o755 : 0o644;
        return read.type !== "SymbolicLink";
      },
    });
    // Links come last, so that nothing is written through one.
    for (const path of links.keys()) await mkdir(dirname(join(files, path)), { recursive: true });
    for (const [path, target] of links) await symlink(target, join(files, path));

    const [first, ...others] = await readdir(files, { withFileTypes: true });
    const top = first?.isDirectory() && others.length === 0 ? first.name : undefined;
    for (const [path, target] of links) checkLink(top ? path.slice(top.length + 1) : path, target, label);
    const root = join(files, top ?? "");
    const folder = join(scratch, folderName(root, top ?? basename(label).replace(ARCHIVE_SUFFIX, "")));
    await rename(root, folder);
    return folder;
  } catch (error) {
    signal.throwIfAborted();
    throw error instanceof TenonError
      ? error
      : invalidPackage(`${label} cannot be unpacked: ${messageOf(error)}`);
  }
}

/** A stage of a pipeline, which fails once too much has passed. */
export function atMost(maxBytes: number, what: string) {
  return async function* (chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    let bytes = 0;
    for await (const chunk of chunks) {
      bytes += chunk.length;
      if (bytes > maxBytes) throw packageTooLarge(what, maxBytes);
      yield chunk;
    }
  };
}

/** Returns the targets of the links by their paths. */
async function checkEntries(tarFile: string, { label, signal }: UnpackOptions): Promise<Map<string, string>> {
  // The parser would decompress a second layer, past the limit.
  const isCompressed = (await hasAt(tarFile, 0, "\x1f\x8b")) || (await hasAt(tarFile, 0, "\x28\xb5\x2f\xfd"));
  if (isCompressed || !(await hasAt(tarFile, TAR_MAGIC_OFFSET, "ustar")))
    throw invalidPackage(`${label} is not a .tgz archive`);
  const isFolder = new Map<string, boolean>();
  const links = new Map<string, string>();
  let count = 0;
  const check = ({ path: given, type, linkpath = "" }: ReadEntry): void => {
    const refuse = (why: string): TenonError =>
      invalidPackage(`${label} is refused: ${JSON.stringify(given.slice(0, 200))} ${why}`);
    if (Math.max(given.length, linkpath.length) > MAX_PATH_LENGTH) throw refuse("is too long a path");
    const parts = given.split("/").filter((part) => part !== "" && part !== ".");
    if (isAbsolute(given) || parts.includes("..")) throw refuse("lies outside the plugin's folder");
    if (![...FILE_TYPES, "Directory", "SymbolicLink"].includes(type))
      throw refuse(`is not a file, a folder or a symbolic link, but of the type ${type}`);
    let path = "";
    for (const [index, part] of parts.entries()) {
      path = path ? `${path}/${part}` : part;
      const needsFolder = index < parts.length - 1 || type === "Directory";
      if (isFolder.has(path) && !(needsFolder && isFolder.get(path)))
        throw refuse("is there twice, or lies below a file or a link");
      isFolder.set(path, needsFolder);
    }
    if (Math.max(++count, isFolder.size) > MAX_ENTRIES) throw tooManyEntries(label);
    if (type === "SymbolicLink") links.set(path, linkpath);
  };

  const entries: ReadEntry[] = [];
  let failure: unknown;
  let hasEnded = false;
  const parser = new Parser({
    strict: true,
    onReadEntry: (entry) => void (entries.push(entry) && entry.resume()),
  });
  parser.on("ignoredEntry", (entry: ReadEntry) => entries.push(entry));
  parser.on("error", (error: unknown) => {
    failure ??= error;
  });
  parser.on("eof", () => {
    hasEnded = true;
  });
  let bytes = 0;
  for await (const chunk of createReadStream(tarFile, { signal })) {
    bytes += chunk.length;
    parser.write(chunk);
    for (const entry of entries.splice(0)) check(entry);
    if (failure) throw failure;
    if (hasEnded) break;
  }
  if (!hasEnded) throw invalidPackage(`${label} is cut short`);
  // The parser would hoard whatever follows the archive's end.
  await truncate(tarFile, bytes);
  return links;
}

/** A ".." after a name is refused too: if that name is a link, it could lead anywhere. */
function checkLink(path: string, target: string, label: string): void {
  const parts = target.split("/").filter((part) => part !== "" && part !== ".");
  const ups = parts.lastIndexOf("..") + 1;
  const climbsFirst = parts.slice(0, ups).every((part) => part === "..");
  if (!isAbsolute(target) && climbsFirst && ups < path.split("/").length) return;
  throw invalidPackage(`${label} is refused: ${path} is a link to ${target}, outside the plugin's folder`);
}

/** The folder names a plugin whose manifest does not. npm calls every folder "package", and others add a version. */
function folderName(root: string, given: string): string {
  const { name } = given === "package" ? readProjectFile(join(root, "package.json")) : {};
  return (
    pluginName(typeof name === "string" ? basename(name) : given.replace(/-v?\d+\.\d.*$/, "")) || "plugin"
  );
}

async function hasAt(file: string, position: number, magic: string): Promise<boolean> {
  const handle = await open(file);
  try {
    const { buffer } = await handle.read(Buffer.alloc(magic.length), 0, magic.length, position);
    return buffer.toString("latin1") === magic;
  } finally {
    await handle.close();
  }
}
