// Estimates cosine similarities from one bit for each dimension, by the estimator of RaBitQ (Gao and Long, 2024).
import { setImmediate } from "node:timers/promises";
import type { StoredVector } from "./vector-index.js";

/** Some vectors, each reduced to the signs of its difference from their mean. It never changes. */
export interface Segment {
  readonly documentIds: Float64Array;
  /** Many models put all texts on one side of the origin, where plain signs would hardly differ. */
  readonly mean: Float32Array;
  readonly bits: Uint8Array;
  /** For each vector, what one sign stands for. */
  readonly scales: Float32Array;
  /** For each vector, the product of the mean and its difference from the mean. */
  readonly offsets: Float32Array;
}

/** Dimensions are mixed in blocks of this many, and so are padded to a multiple of it. */
const BLOCK = 128;
/** How much is done before other work gets a turn. Each takes a few milliseconds. */
const VALUES_PER_TURN = 128 * 1024;
const BYTES_PER_TURN = 1024 * 1024;

export async function toSegment(vectors: readonly StoredVector[]): Promise<Segment> {
  const width = Math.ceil((vectors[0]?.values.length ?? 0) / BLOCK) * BLOCK;
  const perTurn = Math.ceil(VALUES_PER_TURN / width);
  const mean = new Float32Array(width);
  const all = new Float32Array(width * vectors.length);
  const rowAt = (index: number): Float32Array => all.subarray(index * width, (index + 1) * width);
  for (const [index, { values }] of vectors.entries()) {
    rotate(values, rowAt(index));
    addShare(mean, rowAt(index), 1 / vectors.length);
    if (index % perTurn === perTurn - 1) await setImmediate();
  }
  const segment = {
    documentIds: Float64Array.from(vectors, ({ documentId }) => documentId),
    mean,
    bits: new Uint8Array(all.length / 8),
    scales: new Float32Array(vectors.length),
    offsets: new Float32Array(vectors.length),
  };
  for (const index of vectors.keys()) {
    encode(rowAt(index), segment, index);
    if (index % perTurn === perTurn - 1) await setImmediate();
  }
  return segment;
}

/** Returns the ids of the documents that seem nearest. Of equals, the later ones stay. */
export async function nearestIds(
  segments: readonly Segment[],
  values: readonly number[],
  count: number,
): Promise<number[]> {
  const query = new Float32Array(Math.ceil(values.length / BLOCK) * BLOCK);
  rotate(values, query);
  const table = new Float32Array(query.length * 32);
  let best: { id: number; estimate: number }[] = [];
  let cutoff = -Infinity;
  const trim = (): void => {
    best = best.sort((a, b) => b.estimate - a.estimate).slice(0, count);
    cutoff = best[count - 1]?.estimate ?? cutoff;
  };
  let sinceLastTurn = 0;
  for (const segment of segments.toReversed()) {
    const estimates = estimate(segment, query, table);
    for (let index = estimates.length - 1; index >= 0; index--) {
      const estimate = estimates[index] as number;
      if (estimate > cutoff) best.push({ id: segment.documentIds[index] as number, estimate });
    }
    if (best.length >= 2 * count) trim();
    sinceLastTurn += segment.bits.length;
    if (sinceLastTurn >= BYTES_PER_TURN) sinceLastTurn = await setImmediate(0);
  }
  trim();
  return best.map(({ id }) => id);
}

/**
 * Writes the vector at a length of 1, after a Walsh-Hadamard transform. That keeps every angle, and spreads a
 * few large values over all dimensions, so that each sign tells about as much as the next.
 */
function rotate(values: ArrayLike<number>, into: Float32Array): void {
  into.set(values);
  const factor = 1 / (Math.sqrt(dot(into, into) * BLOCK) || 1);
  for (let step = 1; step < BLOCK; step *= 2) {
    for (let start = 0; start < into.length; start += 2 * step) {
      for (let at = start; at < start + step; at++) {
        const first = into[at] as number;
        const second = into[at + step] as number;
        into[at] = first + second;
        into[at + step] = first - second;
      }
    }
  }
  for (let at = 0; at < into.length; at++) into[at] = (into[at] as number) * factor;
}

function encode(vector: Float32Array, { mean, bits, scales, offsets }: Segment, index: number): void {
  addShare(vector, mean, -1);
  const bytes = vector.length / 8;
  let magnitudes = 0;
  for (let byte = 0; byte < bytes; byte++) {
    let signs = 0;
    for (let bit = 0; bit < 8; bit++) {
      const value = vector[byte * 8 + bit] as number;
      signs |= Number(value > 0) << bit;
      magnitudes += Math.abs(value);
    }
    bits[index * bytes + byte] = signs;
  }
  scales[index] = dot(vector, vector) / (magnitudes || 1);
  offsets[index] = dot(vector, mean);
}

/** The query keeps its full precision, which halves the error of comparing bits with bits. */
function estimate(
  { mean, bits, scales, offsets }: Segment,
  query: Float32Array,
  table: Float32Array,
): Float32Array {
  const bytes = mean.length / 8;
  fillTable(table, query, mean);
  const shared = dot(query, mean);
  const estimates = new Float32Array(scales.length);
  for (let index = 0, at = 0; index < estimates.length; index++) {
    let sum = 0;
    // Four bytes at a time, since their additions then overlap.
    for (let row = 0; row < bytes * 256; row += 1024, at += 4) {
      sum +=
        (table[row + (bits[at] as number)] as number) +
        (table[row + 256 + (bits[at + 1] as number)] as number) +
        (table[row + 512 + (bits[at + 2] as number)] as number) +
        (table[row + 768 + (bits[at + 3] as number)] as number);
    }
    estimates[index] = shared + (offsets[index] as number) + (scales[index] as number) * sum;
  }
  return estimates;
}

/** For each byte's place and value: the product of its eight signs and the query's difference from the mean. */
function fillTable(table: Float32Array, query: Float32Array, mean: Float32Array): void {
  for (let byte = 0; byte < mean.length / 8; byte++) {
    const row = byte * 256;
    table[row] = 0;
    for (let bit = 0; bit < 8; bit++) {
      const value = (query[byte * 8 + bit] as number) - (mean[byte * 8 + bit] as number);
      for (let at = row; at < row + (1 << bit); at++) {
        const sum = table[at] as number;
        table[at] = sum - value;
        table[at + (1 << bit)] = sum + value;
      }
    }
  }
}

function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += (a[at] as number) * (b[at] as number);
  return sum;
}

function addShare(sum: Float32Array, vector: Float32Array, share: number): void {
  for (let at = 0; at < sum.length; at++) sum[at] = (sum[at] as number) + (vector[at] as number) * share;
}
