import { arrayBuffer } from "node:stream/consumers";
import { getDocumentProxy } from "unpdf";
import { messageOf } from "#sdk/errors";
import type { Passage } from "./reader.js";

/** A PDF's index is at its end, so the whole file is held. Its pages are read one at a time. */
export async function* read(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Passage> {
  const file = new Uint8Array(await arrayBuffer(bytes));
  try {
    // Without stopAtErrors, the library silently skips a damaged page.
    const pdf = await getDocumentProxy(file, { stopAtErrors: true, verbosity: 0 });
    for (let number = 1; number <= pdf.numPages; number++) {
      const page = await pdf.getPage(number);
      const { items } = await page.getTextContent();
      page.cleanup();
      const text = items.map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : "")).join("");
      yield { place: { page: number }, text: [text], fraction: number / pdf.numPages };
    }
  } catch (error) {
    if (error instanceof Error && error.name === "PasswordException") {
      throw new Error("it is encrypted. Save a copy without the password");
    }
    throw new Error(`it is not a PDF, or is damaged (${messageOf(error)})`);
  }
}
