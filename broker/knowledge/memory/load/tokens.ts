/** A space, a capital and three small letters at most; or what stands between two JSON strings. */
const SYLLABLE = / ?[A-Z]?[a-z]{1,3}|"[:,]"/g;
const BEYOND_ASCII = /\P{ASCII}/gu;

/** No token of the estimate is longer, so a text's length alone can show that it will not fit. */
export const MAX_TOKEN_LENGTH = 5;

/**
 * The estimate is on the high side, since the reader's tokenizer is unknown. A syllable is one token, and so
 * is any other ASCII character. The rest cost one less than their bytes in UTF-8: two for Chinese, three for
 * most emoji.
 */
export function estimateTokens(text: string): number {
  return Buffer.byteLength(text.replace(SYLLABLE, ".")) - (text.match(BEYOND_ASCII)?.length ?? 0);
}
