import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";

export const Book = z.object({
  title: z.string(),
  author: z.string().optional(),
  added: z.iso.date(),
  finished: z.iso.date().optional(),
  rating: z.int().min(1).max(5).optional(),
});
export type Book = z.infer<typeof Book>;

/** The books, kept in one JSON file. Each change is on disk before it is reported. */
export class Shelf {
  readonly file: string;
  #books: readonly Book[];

  constructor(dataDir: string) {
    this.file = join(dataDir, "books.json");
    this.#books = existsSync(this.file) ? readBooks(this.file) : [];
  }

  get books(): readonly Book[] {
    return this.#books;
  }

  get unread(): Book[] {
    return this.#books.filter((book) => !book.finished);
  }

  get finished(): Book[] {
    return this.#books.filter((book) => book.finished);
  }

  find(title: string): Book | undefined {
    const key = keyOf(title);
    return this.#books.find((book) => keyOf(book.title) === key);
  }

  /** Adds the book, or replaces the one with its title. */
  put(book: Book): void {
    const old = this.find(book.title);
    const books = old ? this.#books.map((each) => (each === old ? book : each)) : [...this.#books, book];
    // A rename is atomic, so a crash leaves the old list or the new one.
    writeFileSync(`${this.file}.new`, `${JSON.stringify(books, null, 2)}\n`, { flush: true });
    renameSync(`${this.file}.new`, this.file);
    this.#books = books;
  }
}

export function describe({ title, author }: Book): string {
  return author ? `${title} by ${author}` : title;
}

/** People retype a title in another case, or with other spacing. */
function keyOf(title: string): string {
  return title.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();
}

/** A damaged file stops the plugin, which would otherwise write over it. */
function readBooks(file: string): Book[] {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));
    return z.array(Book.strict()).parse(JSON.parse(text));
  } catch (error) {
    throw new Error(`Cannot read ${file}: ${error instanceof z.ZodError ? z.prettifyError(error) : error}`);
  }
}
