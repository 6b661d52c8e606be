import { access, constants, mkdir, open, rm } from "node:fs/promises";
import { extname, join, resolve } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import { messageOf } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { parseExact, stringifyExact } from "../../base/json/exact.js";
import { isObject, type JsonObject } from "../../base/json/values.js";
import { usageError } from "../terminal/failure.js";

interface Saved {
  /** The output, with a `path` in place of each content that was saved. */
  readonly outputJson: string;
  readonly paths: readonly string[];
  /** Why a block was not saved. Such a block keeps its content. */
  readonly problems: readonly string[];
}

/** A content block's bytes, which are at `holder[key]`. */
interface Attachment {
  readonly holder: JsonObject;
  readonly key: "data" | "blob" | "text";
  readonly name: string;
}

/** Most file systems allow 255 bytes, and a number may be added. */
const MAX_STEM_BYTES = 200;
const EXTENSION = /^\.[a-z0-9]{1,16}$/i;
/** The media types whose subtype is not their usual extension. */
const EXTENSIONS = new Map([
  ["application/gzip", ".gz"],
  ["audio/mp4", ".m4a"],
  ["audio/mpeg", ".mp3"],
  ["image/jpeg", ".jpg"],
  ["image/svg+xml", ".svg"],
  ["text/javascript", ".js"],
  ["text/markdown", ".md"],
  ["text/plain", ".txt"],
]);

/** Makes the folder before the call, so that a tool does not run for a result that has nowhere to go. */
export async function prepareFolder(dir: string): Promise<void> {
  if (dir === "") throw usageError("--save is empty");
  try {
    await mkdir(dir, { recursive: true });
    await access(dir, constants.W_OK | constants.X_OK);
  } catch (cause) {
    throw brokerError("CANNOT_WRITE", `Cannot save to ${dir}: ${messageOf(cause)}`, { cause });
  }
}

/** Writes the images, audio and embedded resources of an output's `_content` to new files in `dir`. */
export async function saveContent(outputJson: string, dir: string): Promise<Saved> {
  const output = parseExact(outputJson);
  const blocks: unknown[] = isObject(output) && Array.isArray(output._content) ? output._content : [];
  const create = fileCreator(resolve(dir));
  const paths: string[] = [];
  const problems: string[] = [];
  for (const [index, block] of blocks.entries()) {
    const attachment = attachmentOf(block);
    if (!attachment) continue;
    const { holder, key, name } = attachment;
    try {
      const path = await create(name, bytesOf(attachment));
      paths.push(path);
      holder.path = path;
      delete holder[key];
    } catch (error) {
      problems.push(`/_content/${index}: ${messageOf(error)}`);
    }
  }
  return { outputJson: paths.length > 0 ? stringifyExact(output) : outputJson, paths, problems };
}

function attachmentOf(block: unknown): Attachment | undefined {
  if (!isObject(block)) return undefined;
  const { type, resource } = block;
  if (type === "image" || type === "audio")
    return { holder: block, key: "data", name: type + extensionOf(block.mimeType) };
  if (type !== "resource" || !isObject(resource)) return undefined;
  const name = nameIn(resource.uri) || `file${extensionOf(resource.mimeType)}`;
  return { holder: resource, key: resource.blob === undefined ? "text" : "blob", name };
}

function bytesOf({ holder, key }: Attachment): Buffer {
  const value = holder[key];
  if (typeof value !== "string") throw new Error(`its ${key} is not a string`);
  if (key === "text") return Buffer.from(value);
  // Buffer.from would skip what it cannot read, and leave a damaged file.
  const digits = value.replace(/\s/g, "").replace(/={1,2}$/, "");
  if (/[^\w+/-]/.test(digits) || digits.length % 4 === 1) throw new Error(`its ${key} is not base64`);
  return Buffer.from(digits, "base64");
}

function extensionOf(mimeType: unknown): string {
  const [type = ""] = typeof mimeType === "string" ? mimeType.toLowerCase().split(/[;\s]/) : [];
  const extension = EXTENSIONS.get(type) ?? `.${type.split("/")[1]?.replace(/^x-/, "") ?? ""}`;
  return EXTENSION.test(extension) ? extension : ".bin";
}

/** The last part of a URI's path, as a name that cannot leave the folder, hide in it, or pass for an option. */
function nameIn(uri: unknown): string {
  if (typeof uri !== "string") return "";
  const [path = ""] = uri.split(/[?#]/);
  const last = percentDecode(path).split(/[/\\]/).at(-1) ?? "";
  return last.replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}]/gu, "_").replace(/^[\s.-]+/, "");
}

/** Gives a function that writes a new file. A name that is taken gets a number, as in `image-2.png`. */
function fileCreator(dir: string): (name: string, bytes: Buffer) => Promise<string> {
  const lastNumbers = new Map<string, number>();
  return async (name, bytes) => {
    const extension = EXTENSION.test(extname(name)) ? extname(name) : "";
    const whole = name.slice(0, name.length - extension.length);
    const stem = whole.slice(0, new TextEncoder().encodeInto(whole, new Uint8Array(MAX_STEM_BYTES)).read);
    for (let number = (lastNumbers.get(stem + extension) ?? 0) + 1; ; number++) {
      lastNumbers.set(stem + extension, number);
      const path = join(dir, `${stem}${number === 1 ? "" : `-${number}`}${extension}`);
      if (await writeNew(path, bytes)) return path;
    }
  };
}

/** Gives false if the path is taken, even by a broken link. It leaves no partial file. */
async function writeNew(path: string, bytes: Buffer): Promise<boolean> {
  const file = await open(path, "wx").catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "EEXIST") throw error;
  });
  if (!file) return false;
  try {
    await file.writeFile(bytes).finally(() => file.close());
    return true;
  } catch (error) {
    await rm(path, { force: true });
    throw error;
  }
}
