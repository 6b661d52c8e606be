/** Where a passage begins in its file, counted from 1, for the formats that can say. */
export interface Place {
  readonly page?: number;
  readonly line?: number;
}

/** Continuous text, in pieces that may end anywhere. No chunk spans two passages. */
export interface Passage {
  readonly place: Place;
  readonly text: AsyncIterable<string> | Iterable<string>;
  /** How much of the file is done, from 0 to 1, for a reader that takes all of the bytes at once. */
  readonly fraction?: number;
}

/** The message of what a reader throws completes the sentence "Cannot import <name>: ". */
export type Reader = (bytes: AsyncIterable<Uint8Array>) => AsyncIterable<Passage>;

/** Reads plain text, and Markdown too, whose markup is kept since people and models read it well. */
export async function* readText(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Passage> {
  yield { place: {}, text: decode(bytes) };
}

export async function* decode(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  const next = (block?: Uint8Array): string => {
    // Apart from their NUL bytes, UTF-16 and many binary files are valid UTF-8.
    if (block?.includes(0)) throw new Error("it holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8");
    try {
      return decoder.decode(block, { stream: block !== undefined });
    } catch {
      throw new Error("it is not UTF-8 text. Save it as UTF-8");
    }
  };
  for await (const block of bytes) yield next(block);
  yield next();
}

export interface TextRecord {
  readonly line: number;
  readonly text: string;
}

const PASSAGE_CHARACTERS = 1000;

/** Joins short records into passages, so that each record stays whole and no chunk is only a few words. */
export async function* packRecords(records: AsyncIterable<TextRecord>): AsyncGenerator<Passage> {
  let line = 0;
  let text = "";
  for await (const record of records) {
    if (text && text.length + record.text.length > PASSAGE_CHARACTERS) {
      yield { place: { line }, text: [text] };
      text = "";
    }
    if (text) text += `\n\n${record.text}`;
    else ({ line, text } = record);
  }
  if (text) yield { place: { line }, text: [text] };
}
