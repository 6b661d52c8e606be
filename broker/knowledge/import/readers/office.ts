import { buffer } from "node:stream/consumers";
import { finished } from "node:stream/promises";
import { Parser } from "htmlparser2";
import { type Entry, fromBufferPromise } from "yauzl";
import { decode } from "#decode";
import { messageOf } from "#sdk/errors";
import { type Reading, UnpacksTooLargeError } from "./reader.js";

/** A DOCX or XLSX file, which is a zip archive of XML parts. */
export interface OfficeFile {
  readonly bytes: Buffer;
  readonly names: readonly string[];
  /** Yields each part whose name matches. */
  parts(pattern: RegExp): AsyncGenerator<{ name: string; xml: string }>;
}

/** The old binary formats begin so, and so does a new file with a password. */
const COMPOUND_FILE = "d0cf11e0a1b11ae1";
const MAX_PARTS = 10_000;

/** Checks the size of the archive's content, which the libraries that read it would unpack without a limit. */
export async function openOffice(
  blocks: AsyncIterable<Uint8Array>,
  kind: "DOCX" | "XLSX",
  { maxUnpackedBytes, warn }: Reading,
): Promise<OfficeFile> {
  const bytes = await buffer(blocks);
  if (bytes.toString("hex", 0, 8) === COMPOUND_FILE) {
    throw new Error(`it is encrypted, or in an older format. Save a copy as ${kind} without a password`);
  }
  try {
    const zip = await fromBufferPromise(bytes);
    if (zip.entryCount > MAX_PARTS) throw new Error(`it has more than ${MAX_PARTS} parts`);
    const entries: Entry[] = [];
    for await (const entry of zip.eachEntry()) entries.push(entry);
    if (entries.reduce((sum, entry) => sum + entry.uncompressedSize, 0) > maxUnpackedBytes) {
      throw new UnpacksTooLargeError();
    }
    // The stated sizes may be false. A stream fails as soon as it passes its own.
    for (const entry of entries) await finished((await zip.openReadStreamPromise(entry)).resume());
    const names = entries.map(({ fileName }) => fileName);
    if (names.some((name) => /\/(media|embeddings)\/./.test(name))) {
      warn("Its pictures and embedded files were left out");
    }
    return {
      bytes,
      names,
      async *parts(pattern) {
        for (const entry of entries.filter(({ fileName }) => pattern.test(fileName))) {
          const part = await buffer(await zip.openReadStreamPromise(entry));
          yield { name: entry.fileName, xml: decode(part, { isMarkup: true, isLenient: true }) };
        }
      },
    };
  } catch (error) {
    throw error instanceof UnpacksTooLargeError ? error : damaged(kind, error);
  }
}

export function damaged(kind: "DOCX" | "XLSX", error: unknown): Error {
  return new Error(`it is not ${kind}, or is damaged (${messageOf(error).slice(0, 200)})`);
}

/** Returns the paragraphs of the parts that the libraries skip, such as page headers. Each comes once. */
export async function textOfParts(file: OfficeFile, pattern: RegExp): Promise<string> {
  const paragraphs = new Set<string>();
  let paragraph = "";
  let isInText = false;
  for await (const { xml } of file.parts(pattern)) {
    const parser = new Parser(
      {
        onopentagname(tag) {
          isInText = localName(tag) === "t";
          if (["tab", "br"].includes(localName(tag))) paragraph += " ";
        },
        ontext(text) {
          if (isInText) paragraph += text;
        },
        onclosetag(tag) {
          isInText = false;
          if (!["p", "comment"].includes(localName(tag))) return;
          paragraphs.add(paragraph.trim());
          paragraph = "";
        },
      },
      { xmlMode: true },
    );
    parser.end(xml);
  }
  return [...paragraphs].join("\n\n");
}

export function localName(tag: string): string {
  return tag.slice(tag.indexOf(":") + 1);
}
