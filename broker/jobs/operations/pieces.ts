import { createHash } from "node:crypto";
import type { Knex } from "knex";
import { chunks, insertRows } from "../../store/rows.js";
import { operationNotFound } from "./errors.js";
import type { Row } from "./row.js";

// The inputs, outputs and states of a run's calls often hold the same large value. So a large text is cut
// into pieces at places that its content decides, which gives the same pieces wherever the value stands in
// it. Each piece is stored once for the topmost operation, and the text's column lists its pieces.

const TABLE = "operation_pieces";
/** No JSON begins with this. The id of the topmost operation and the hashes follow, separated by spaces. */
const MARK = "pieces";
const MIN_PACKED_LENGTH = 16 * 1024;
const MIN_PIECE_BYTES = 2048;
const MAX_PIECE_BYTES = 8192;
/** 144 bits of SHA-256. */
const HASH_LENGTH = 24;
/** How many pieces are cut, stored or read before other work gets a turn. */
const PIECES_PER_STEP = 200;

/** A rolling hash adds one of these for each byte, and has shifted it out again 32 bytes later. */
const GEAR = Int32Array.from({ length: 256 }, (_, byte) =>
  createHash("sha256").update(Uint8Array.of(byte)).digest().readInt32BE(),
);

/** Returns what to store in place of a text that belongs to the operation, or to one of its children. */
export async function pack(db: Knex, operationId: string, text: string): Promise<string> {
  if (text.length < MIN_PACKED_LENGTH && !text.startsWith(MARK)) return text;
  const rootId = await rootOf(db, operationId);
  const bytes = Buffer.from(text);
  const hashes: string[] = [];
  for (let start = 0; start < bytes.length; ) {
    const pieces = new Map<string, Buffer>();
    for (let count = 0; count < PIECES_PER_STEP && start < bytes.length; count++) {
      const piece = bytes.subarray(start, endOfPiece(bytes, start));
      const hash = createHash("sha256").update(piece).digest("base64url").slice(0, HASH_LENGTH);
      pieces.set(hash, piece);
      hashes.push(hash);
      start += piece.length;
    }
    for (const hash of await piecesOf(db, rootId, [...pieces.keys()]).pluck("hash")) pieces.delete(hash);
    const rows = Array.from(pieces, ([hash, piece]) => ({ operation_id: rootId, hash, bytes: piece }));
    await insertRows(db, TABLE, rows);
  }
  return [MARK, rootId, ...hashes].join(" ");
}

/** Returns the text that `pack` was given. */
export async function unpack(db: Knex, column: string): Promise<string> {
  if (!column.startsWith(MARK)) return column;
  const [, rootId = "", ...hashes] = column.split(" ");
  const pieces = new Map<string, Buffer>();
  for (const some of chunks([...new Set(hashes)], PIECES_PER_STEP)) {
    for (const { hash, bytes } of await piecesOf(db, rootId, some).select("hash", "bytes"))
      pieces.set(hash, bytes);
  }
  const inOrder = hashes.flatMap((hash) => pieces.get(hash) ?? []);
  // The operation was deleted after its row was read.
  if (inOrder.length < hashes.length) throw operationNotFound(rootId);
  return Buffer.concat(inOrder).toString();
}

/** An operation without a parent has nothing to share with, and keeps its texts in its own row. */
export async function packTexts<Columns extends Partial<Row>>(
  db: Knex,
  parentId: string | null,
  columns: Columns,
): Promise<Columns> {
  return parentId === null ? columns : mapTexts(columns, (text) => pack(db, parentId, text));
}

export async function unpackTexts(db: Knex, row: Row): Promise<Row> {
  return row.parent_id === null ? row : mapTexts(row, (column) => unpack(db, column));
}

async function mapTexts<Columns extends Partial<Row>>(
  columns: Columns,
  map: (text: string) => Promise<string>,
): Promise<Columns> {
  const { input, output } = columns;
  return {
    ...columns,
    ...(input && { input: await map(input) }),
    ...(output && { output: await map(output) }),
  };
}

function piecesOf(db: Knex, rootId: string, hashes: string[]): Knex.QueryBuilder {
  return db(TABLE).where({ operation_id: rootId }).whereIn("hash", hashes);
}

async function rootOf(db: Knex, id: string): Promise<string> {
  const row = await db("operations").where({ id }).first("parent_id");
  return row?.parent_id ? rootOf(db, row.parent_id) : id;
}

/**
 * Cuts where the rolling hash is greatest. Unlike a cut at a rare value of the hash, this also finds the same
 * places in a text that repeats itself.
 */
function endOfPiece(bytes: Buffer, start: number): number {
  const earliest = start + MIN_PIECE_BYTES;
  const latest = start + MAX_PIECE_BYTES;
  if (latest >= bytes.length) return bytes.length;
  let end = earliest;
  let greatest = -0x8000_0000;
  let hash = 0;
  for (let at = earliest - 32; at < latest; at++) {
    hash = ((hash << 1) + (GEAR[bytes[at] as number] as number)) | 0;
    if (hash > greatest && at >= earliest) {
      greatest = hash;
      end = at;
    }
  }
  return end;
}
