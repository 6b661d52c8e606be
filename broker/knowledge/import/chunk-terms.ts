import { documentTerms } from "../search/terms.js";

const BROKEN_WORD = /(?<![\p{L}\p{M}])([\p{L}\p{M}]{1,60})[-\u2010]\n *([\p{L}\p{M}]+)/gu;

/**
 * Returns each chunk's search terms. A word with a hyphen at the end of a line is indexed both whole and in
 * halves, since nothing tells "ware-house" from "well-known".
 */
export function chunkTerms(texts: readonly string[]): Promise<string[]> {
  return documentTerms(texts.map((text) => text.replace(BROKEN_WORD, "$1 $2 $1$2")));
}
