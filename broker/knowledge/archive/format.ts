import type { Knex } from "knex";
import { ZodError } from "zod";
import { decodeStream, NotTextError } from "#decode";
import { messageOf } from "#sdk/errors";
import { parseJson } from "#sdk/json-parse";
import { brokerError } from "../../base/errors.js";
import type { RunTask } from "../../base/workers/task.js";
import { assessmentLine, principalTrustLine } from "./lines/assessment.js";
import { documentLine, hasNewerDocuments } from "./lines/document.js";
import { edgeLine, nodeLine, templateLine } from "./lines/graph.js";
import { badLine, type LineType, type Numbered } from "./lines/line-type.js";
import { hasNewerMemories } from "./lines/lineage.js";
import { memoryLine } from "./lines/memory.js";
import { relationshipChangeLine } from "./lines/relationship-change.js";

/** These are in the order of an export. Adding a type or a field needs a higher VERSION. */
const LINE_TYPES: readonly LineType[] = [
  principalTrustLine,
  memoryLine,
  relationshipChangeLine,
  assessmentLine,
  documentLine,
  templateLine,
  nodeLine,
  edgeLine,
];

const FORMAT = "tenon-memory";
const VERSION = 2;
/** The header names neither the stack nor the time, so that equal stacks export equal files. */
const headerOf = (version: number): string => JSON.stringify({ type: "header", format: FORMAT, version });
/** Without an end line, a file that was cut off between two lines would look whole. */
const END = JSON.stringify({ type: "end" });

const EXPORT_CHARACTERS = 64 * 1024;
const BATCH_LINES = 250;
const BATCH_CHARACTERS = 1024 * 1024;

/** Consecutive lines of one type. */
export interface LineBatch {
  readonly type: LineType;
  readonly lines: Numbered<unknown>[];
}

const NEWLINE = 0x0a;
/** Room for a record of 1 MiB in which JSON escapes every character. */
const MAX_LINE_BYTES = 8 * 1024 * 1024;

/** The lines of a stack's export, a few at a time. */
export async function* exportLines(db: Knex, stack: string): AsyncGenerator<string[]> {
  // It states the lowest version that holds it, so that an older Tenon reads all that it can.
  const version = (await hasNewerDocuments(db, stack)) || (await hasNewerMemories(db, stack)) ? VERSION : 1;
  let lines = [headerOf(version)];
  let characters = 0;
  for (const type of LINE_TYPES) {
    for await (const page of type.read(db, stack, version)) {
      for (const fields of page) {
        const line = JSON.stringify({ type: type.name, ...fields });
        lines.push(line);
        characters += line.length;
        if (characters < EXPORT_CHARACTERS) continue;
        yield lines;
        [lines, characters] = [[], 0];
      }
    }
  }
  yield [...lines, END];
}

/** Yields the checked lines of an export, and throws at the first bad one. */
export async function* parseExport(
  bytes: AsyncIterable<Uint8Array>,
  run: RunTask,
): AsyncGenerator<LineBatch> {
  let place: "before" | "within" | "after" = "before";
  let batch: LineBatch | undefined;
  let characters = 0;
  let lastLine = 0;
  for await (const { lineNumber, item: text } of textLines(bytes)) {
    lastLine = lineNumber;
    if (place === "after") throw badLine(lineNumber, "it follows the end line. Import one export at a time");
    const { type: name, ...fields } = await atLine(lineNumber, () => parseObject(text));
    if (place === "before") {
      checkHeader(lineNumber, name, fields);
      place = "within";
    } else if (name === "end") place = "after";
    else {
      const type = await atLine(lineNumber, () => lineTypeNamed(name));
      if (batch?.type !== type || batch.lines.length === BATCH_LINES || characters > BATCH_CHARACTERS) {
        if (batch) yield batch;
        batch = { type, lines: [] };
        characters = 0;
      }
      batch.lines.push({ lineNumber, item: await atLine(lineNumber, () => type.parse(fields, run)) });
      characters += text.length;
    }
  }
  if (place === "before") throw badLine(1, "the file is empty");
  if (place === "within") throw badLine(lastLine, `the file stops here without ${END}, so it was cut short`);
  if (batch) yield batch;
}

function parseObject(text: string): Record<string, unknown> {
  const value: unknown = parseJson(text);
  if (typeof value !== "object" || value === null || Array.isArray(value))
    throw new Error("it is not a JSON object");
  return value as Record<string, unknown>;
}

function checkHeader(lineNumber: number, type: unknown, { format, version }: Record<string, unknown>): void {
  if (format === FORMAT && typeof version === "number" && version > VERSION) {
    throw brokerError(
      "EXPORT_TOO_NEW",
      `The file is in version ${version} of the format ${FORMAT}, and this Tenon reads up to version ${VERSION}. Upgrade Tenon to import it`,
    );
  }
  if (type !== "header" || format !== FORMAT || (version !== 1 && version !== VERSION)) {
    throw badLine(lineNumber, `an export begins with ${headerOf(1)}`);
  }
}

function lineTypeNamed(name: unknown): LineType {
  const found = LINE_TYPES.find((type) => type.name === name);
  if (found) return found;
  throw new Error(`its "type" must be one of ${LINE_TYPES.map((type) => type.name).join(", ")}`);
}

async function atLine<Result>(lineNumber: number, parse: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await parse();
  } catch (error) {
    throw badLine(lineNumber, describeProblem(error));
  }
}

function describeProblem(error: unknown): string {
  if (error instanceof SyntaxError) return `it is not JSON (${error.message})`;
  if (error instanceof ZodError) {
    return error.issues.map(({ path, message }) => [...path, message].join(": ")).join("; ");
  }
  // The messages of a write's checks name a request and its list of records, which a line does not have.
  return messageOf(error).replace("Invalid request: ", "").replaceAll("/records/0", "/record");
}

/**
 * Yields the lines that are not blank, without a BOM. Unlike readline, it refuses overlong lines and bytes that
 * are not text.
 */
async function* textLines(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Numbered<string>> {
  let line = "";
  let length = 0;
  let lineNumber = 1;
  try {
    for await (const text of decodeStream(cutAtNewlines(bytes))) {
      for (const [index, piece] of text.split("\n").entries()) {
        if (index > 0) {
          if (line.trim() !== "") yield { lineNumber, item: line.trim() };
          [line, length, lineNumber] = ["", 0, lineNumber + 1];
        }
        line += piece;
        length += Buffer.byteLength(piece);
        if (length > MAX_LINE_BYTES)
          throw badLine(lineNumber, `it is over the limit of ${MAX_LINE_BYTES} bytes`);
      }
    }
  } catch (error) {
    throw error instanceof NotTextError ? badLine(lineNumber, error.message) : error;
  }
  if (line.trim() !== "") yield { lineNumber, item: line.trim() };
}

/** Decoding a line at a time lets an error name the line with the bad byte. */
async function* cutAtNewlines(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  for await (const chunk of bytes) {
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf(NEWLINE, start) + 1 || chunk.length;
      yield chunk.subarray(start, end);
      start = end;
    }
  }
}
