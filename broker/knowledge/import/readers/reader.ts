/** Where a passage begins in its file, counted from 1, for the formats that can say. */
export interface Place {
  readonly page?: number;
  readonly line?: number;
}

/** Running text, in pieces that may end anywhere. No chunk spans two sections. */
export interface Section {
  readonly place: Place;
  readonly text: AsyncIterable<string> | Iterable<string>;
  /** How much of the file is behind, from 0 to 1, where the bytes read so far do not tell. */
  readonly fraction?: number;
}

/** What it throws completes the sentence "Cannot import <name>: ". */
export type Reader = (bytes: AsyncIterable<Uint8Array>) => AsyncIterable<Section>;

export async function* decode(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  const next = (part?: Uint8Array): string => {
    // UTF-16 and many binary files are valid UTF-8 but for these.
    if (part?.includes(0)) throw new Error("it holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8");
    try {
      return decoder.decode(part, { stream: part !== undefined });
    } catch {
      throw new Error("it is not UTF-8 text. Save it as UTF-8");
    }
  };
  for await (const part of bytes) yield next(part);
  yield next();
}

export interface TextRecord {
  readonly line: number;
  readonly text: string;
}

const SECTION_CHARACTERS = 1000;

/** Puts short records together, so that each stays whole and a chunk is not a few words. */
export async function* packed(records: AsyncIterable<TextRecord>): AsyncGenerator<Section> {
  let line = 0;
  let text = "";
  for await (const record of records) {
    if (text && text.length + record.text.length > SECTION_CHARACTERS) {
      yield { place: { line }, text: [text] };
      text = "";
    }
    if (text) text += `\n\n${record.text}`;
    else ({ line, text } = record);
  }
  if (text) yield { place: { line }, text: [text] };
}
