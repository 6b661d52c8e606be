import { countTokens } from "./tokens.js";

/**
 * These are in the order of the answer. A share is the percentage of the budget that a section gets when all
 * of them have more than fits.
 */
export const MEMORY_SECTIONS = [
  { name: "values", kind: "value", share: 15 },
  { name: "beliefs", kind: "belief", share: 20 },
  { name: "goals", kind: "goal", share: 15 },
  { name: "episodes", kind: "episode", share: 15 },
  { name: "notes", kind: "note", share: 10 },
  { name: "relationships", kind: "relationship", share: 10 },
] as const;

export const PLUGINS_SHARE = 15;

export type LoadedKind = (typeof MEMORY_SECTIONS)[number]["kind"];

/** What a plugin adds, as a JSON object. */
export interface PluginPart {
  readonly plugin: string;
  readonly json: string;
}

export interface MissingPart {
  readonly plugin: string;
  readonly reason: "failed" | "late" | "malformed" | "too_large" | "distrusted" | "nested";
  readonly message: string;
}

export type PluginAnswer = PluginPart | MissingPart;

/** A section's items, taken strictly in order while there is room. */
export class Section {
  readonly name: string;
  readonly share: number;
  readonly items: string[] = [];
  tokens = 0;
  /** Whether all of its items have been taken. */
  complete = false;
  readonly #heading: string;
  readonly #itemAt: (index: number) => Promise<string | undefined>;

  constructor(
    { name, share }: { name: string; share: number },
    heading: string,
    itemAt: (index: number) => Promise<string | undefined>,
  ) {
    this.name = name;
    this.share = share;
    this.#heading = heading;
    this.#itemAt = itemAt;
  }

  /** Takes the next item if there is one and it fits, and says whether it did. */
  async takeOne(room: number): Promise<boolean> {
    const item = await this.#itemAt(this.items.length);
    if (item === undefined) {
      this.complete = true;
      return false;
    }
    const tokens = (await countTokens(this.items.length === 0 ? this.#heading + item : item, room)) + 1;
    if (tokens > room) return false;
    this.items.push(item);
    this.tokens += tokens;
    return true;
  }

  async fillTo(tokens: number): Promise<void> {
    while (await this.takeOne(tokens - this.tokens));
  }
}

/** Fills the sections with at most `room` tokens in all. */
export async function allocateBudget(sections: readonly Section[], room: number): Promise<void> {
  // What a complete section leaves of its share raises the shares of the others.
  for (let open = sections; ; ) {
    const pool = room - sum(sections, "tokens") + sum(open, "tokens");
    const perShare = pool / sum(open, "share");
    await Promise.all(open.map((section) => section.fillTo(section.share * perShare)));
    if (!open.some((section) => section.complete)) break;
    open = open.filter((section) => !section.complete);
  }
  // What is left is handed out an item at a time, first to the sections that have none.
  const turns = new Set([...sections.filter(({ items }) => items.length === 0), ...sections]);
  while (turns.size > 0) {
    for (const section of turns)
      if (!(await section.takeOne(room - sum(sections, "tokens")))) turns.delete(section);
  }
}

function sum(sections: readonly Section[], field: "tokens" | "share"): number {
  return sections.reduce((total, section) => total + section[field], 0);
}
