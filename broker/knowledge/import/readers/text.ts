import { decode, type Section } from "./reader.js";

/** Markdown too: its marks are kept, since people and models read them well. */
export async function* read(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Section> {
  yield { place: {}, text: decode(bytes) };
}
