import { TenonError } from "#sdk/errors";

export type Embed = (texts: readonly string[]) => Promise<number[][]>;

/** About 2,000 tokens of English. The rest of a longer text is found by keyword only. */
const MAX_TEXT_LENGTH = 8000;
/** Every model takes this much, so a text that fails at this length has some other fault. */
const MIN_TEXT_LENGTH = 250;
/** Any working server embeds this. */
export const PROBE = "hello";

/** Servers differ in how they fail on a text that is too long: llama.cpp answers 500, others 400. */
const MAYBE_THE_TEXT: ReadonlySet<string | undefined> = new Set([
  "MODEL_REQUEST_REFUSED",
  "MODEL_SERVER_ERROR",
  "MODEL_BAD_RESPONSE",
  "MODEL_TIMEOUT",
]);

/** What the model is given of a text. Never half of a surrogate pair. */
export function startOf(text: string, length: number = MAX_TEXT_LENGTH): string {
  return text
    .trim()
    .slice(0, length)
    .replace(/[\ud800-\udbff]$/, "");
}

/**
 * A vector for each text, or the error with which the model refuses it even when cut short. Throws
 * when the fault is the server's, which shows in its failing on the probe too.
 */
export async function embedEach(embed: Embed, texts: readonly string[]): Promise<(number[] | TenonError)[]> {
  if (texts.length === 0) return [];
  try {
    return await embed(texts);
  } catch (error) {
    if (!(error instanceof TenonError && MAYBE_THE_TEXT.has(error.reason))) throw error;
    await embed([PROBE]);
    if (texts.length > 1) {
      const half = texts.length >> 1;
      const first = await embedEach(embed, texts.slice(0, half));
      return [...first, ...(await embedEach(embed, texts.slice(half)))];
    }
    const [text = ""] = texts;
    return text.length > MIN_TEXT_LENGTH ? embedEach(embed, [startOf(text, text.length >> 1)]) : [error];
  }
}
