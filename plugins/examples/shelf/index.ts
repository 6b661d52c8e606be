import { accessSync, constants } from "node:fs";
import { parseArgs } from "node:util";
import { definePlugin, tool } from "tenon-sdk";
import { z } from "zod";
import { Book, describe, Shelf } from "./books.js";

const Title = z.string().trim().min(1).max(500).describe("The book's title");
const USAGE = "Usage: tenon reading-list [--all]\n";

let shelf: Shelf;

function today(): string {
  return new Date().toISOString().slice(0, 10);
}

export default definePlugin({
  name: "shelf",
  version: "1.0.0",
  description: "Keeps a reading list, and remembers what was read",

  activate(context) {
    shelf = new Shelf(context.getDataDir());
  },

  tools: {
    add: tool({
      title: "Add a book",
      description: "Put a book on the reading list. One that is on the shelf already is left as it is.",
      idempotent: true,
      input: z.strictObject({ title: Title, author: z.string().trim().min(1).max(500).optional() }),
      output: z.object({ book: Book, added: z.boolean(), memory: z.string().optional() }),
      async run({ title, author }, context) {
        const known = shelf.find(title);
        if (known) return { book: known, added: false };
        const book = { title, author, added: today() };
        shelf.put(book);
        const memory = await context.note(`Wants to read ${describe(book)}`, { tags: ["reading"] });
        return { book, added: true, memory };
      },
    }),

    finish: tool({
      title: "Finish a book",
      description: "Record that a book was read, whether or not it was on the list",
      input: z.strictObject({ title: Title, rating: Book.shape.rating.describe("From 1 to 5") }),
      output: z.object({ book: Book, memory: z.string().optional() }),
      async run({ title, rating }, context) {
        const known = shelf.find(title) ?? { title, added: today() };
        const book = { ...known, finished: today(), rating: rating ?? known.rating };
        shelf.put(book);
        const outcome = rating ? `Finished, and rated it ${rating} of 5` : "Finished";
        const memory = await context.episode(`Read ${describe(book)}`, outcome, { tags: ["reading"] });
        if (rating === 5 && book.author) {
          await context.belief(`Enjoys books by ${book.author}`, {
            beliefType: "preference",
            derivedFrom: memory ? [memory] : [],
          });
        }
        return { book, memory };
      },
    }),

    list: tool({
      title: "List the books",
      description: "List the books on the shelf, in the order they were added",
      readOnly: true,
      input: z.strictObject({ status: z.enum(["all", "unread", "finished"]).default("all") }),
      output: z.object({ books: z.array(Book) }),
      run: ({ status }) => ({ books: status === "all" ? [...shelf.books] : shelf[status] }),
    }),
  },

  commands: {
    "reading-list": {
      summary: "Print the unread books as a Markdown checklist; --all adds the finished ones",
      async run(args, { stdout }) {
        const options = { all: { type: "boolean" }, help: { type: "boolean", short: "h" } } as const;
        const { values } = parseArgs({ args, options });
        if (values.help) {
          await stdout.write(USAGE);
          return;
        }
        for (const book of values.all ? shelf.books : shelf.unread) {
          await stdout.write(`- [${book.finished ? "x" : " "}] ${describe(book)}\n`);
        }
      },
    },
  },

  health(context) {
    accessSync(context.getDataDir(), constants.W_OK);
    return { healthy: true, message: `${shelf.books.length} on the shelf` };
  },

  onStatus(context) {
    const year = today().slice(0, 4);
    return {
      unread: shelf.unread.length,
      finished_this_year: shelf.finished.filter((book) => book.finished?.startsWith(year)).length,
      yearly_goal: context.getConfig("yearly_goal", 12),
    };
  },

  onLoad: () => ({ up_next: shelf.unread.slice(0, 5).map(describe) }),
});
