import { createRequire } from "node:module";
import { setImmediate } from "node:timers/promises";

type Tokenizer = typeof import("gpt-tokenizer/encoding/cl100k_base");

/** The reader's tokenizer is unknown, and may need more tokens than this one. */
const MARGIN_PERCENT = 10;

/**
 * A text counts at least one token for this many bytes. So its length alone can show that it will not fit,
 * and the largest budget stays within gRPC's 4 MiB even if it is spent on spaces.
 */
export const MAX_TOKEN_LENGTH = 8;

/**
 * A text is counted in slices, which bounds what a long run of letters can cost. A slice ends before a space
 * where it can, since a token would begin there anyway.
 */
const SLICE = /.{1,512}(?= |$)|.{1,512}/gsu;
/** A memory may quote "<|endoftext|>", which the library would refuse. */
const AS_PLAIN_TEXT = { disallowedSpecial: new Set<string>() };
/** How long all counting together may hold the event loop before it gives way. */
const TURN_MS = 4;

let tokenizer: Tokenizer | undefined;
let spentMs = 0;
let nextTurn: Promise<void> | undefined;

/** The tokens of cl100k_base plus the margin. It blocks, so it is for text that no caller can make long. */
export function estimateTokens(text: string): number {
  let tokens = 0;
  for (const [slice] of text.matchAll(SLICE)) tokens += countSlice(slice);
  return Math.max(withMargin(tokens), leastTokens(text));
}

/** The same count for any text, with pauses for other work. Past `limit` it gives some larger number. */
export async function countTokens(text: string, limit: number = Infinity): Promise<number> {
  const least = leastTokens(text);
  let tokens = 0;
  for (const [slice] of text.matchAll(SLICE)) {
    if (Math.max(withMargin(tokens), least) > limit) break;
    if (spentMs > TURN_MS) await giveWay();
    const startedAtMs = performance.now();
    tokens += countSlice(slice);
    spentMs += performance.now() - startedAtMs;
  }
  return Math.max(withMargin(tokens), least);
}

export async function fitsTokens(text: string, limit: number): Promise<boolean> {
  // No token is shorter than a byte, so most texts need no count.
  return withMargin(Buffer.byteLength(text)) <= limit || (await countTokens(text, limit)) <= limit;
}

function withMargin(tokens: number): number {
  return Math.ceil((tokens * (100 + MARGIN_PERCENT)) / 100);
}

function leastTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / MAX_TOKEN_LENGTH);
}

function giveWay(): Promise<void> {
  nextTurn ??= setImmediate().then(() => {
    spentMs = 0;
    nextTurn = undefined;
  });
  return nextTurn;
}

function countSlice(slice: string): number {
  if (!tokenizer) {
    // The vocabulary is large, and a daemon that never loads working memory does without it.
    tokenizer = createRequire(import.meta.url)("gpt-tokenizer/encoding/cl100k_base") as Tokenizer;
    // The cache's keys are parts of memories, and would keep each whole text alive.
    tokenizer.setMergeCacheSize(0);
  }
  return tokenizer.countTokens(slice, AS_PLAIN_TEXT);
}
