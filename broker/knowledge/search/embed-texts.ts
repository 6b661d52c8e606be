import { Code, TenonError } from "#sdk/errors";

export type Embed = (texts: readonly string[]) => Promise<number[][]>;

/** About 2,000 tokens of English. The rest of a longer text is found by keyword only. */
const MAX_TEXT_LENGTH = 8000;
/** Every model takes this much, so a text that fails at this length has some other fault. */
const MIN_TEXT_LENGTH = 250;
/** Any working server embeds this. */
export const PROBE = "hello";

/** What the model is given of a text. Never half of a surrogate pair. */
export function startOf(text: string, length: number = MAX_TEXT_LENGTH): string {
  return text
    .trim()
    .slice(0, length)
    .replace(/[\ud800-\udbff]$/, "");
}

/**
 * A vector for each text, or the error with which the model refuses it even when cut short. Throws
 * when the fault is the server's.
 */
export async function embedEach(embed: Embed, texts: readonly string[]): Promise<(number[] | TenonError)[]> {
  if (texts.length === 0) return [];
  let result = await attempt(embed, texts);
  // The server may have come back between the failure and the probe, and then the text is sound.
  if (!Array.isArray(result) && texts.length === 1 && result.code !== Code.InvalidArgument) {
    result = await attempt(embed, texts);
  }
  if (Array.isArray(result)) return result;
  if (texts.length > 1) {
    const half = texts.length >> 1;
    const first = await embedEach(embed, texts.slice(0, half));
    return [...first, ...(await embedEach(embed, texts.slice(half)))];
  }
  const [text = ""] = texts;
  return text.length > MIN_TEXT_LENGTH ? embedEach(embed, [startOf(text, text.length >> 1)]) : [result];
}

/** Servers fail on a text in every way, with 400, 403, 500 or a crash. Only a probe tells whose fault it is. */
async function attempt(embed: Embed, texts: readonly string[]): Promise<number[][] | TenonError> {
  try {
    return await embed(texts);
  } catch (error) {
    if (!(error instanceof TenonError) || error.reason === "MODEL_RATE_LIMITED") throw error;
    await embed([PROBE]);
    return error;
  }
}
