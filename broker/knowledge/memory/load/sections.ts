import { estimateTokens } from "./tokens.js";

/** In the order of the answer. A share is the group's part of the budget, in percent, when all want more. */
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

/** A group's items, taken strictly in order while there is room. */
export class Group {
  readonly name: string;
  readonly share: number;
  readonly items: string[] = [];
  tokens = 0;
  /** Whether it is known to have nothing more. */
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

  /** Whether there was a next item, and it fitted. */
  async takeOne(room: number): Promise<boolean> {
    const item = await this.#itemAt(this.items.length);
    if (item === undefined) {
      this.complete = true;
      return false;
    }
    const tokens = estimateTokens(this.items.length === 0 ? this.#heading + item : item) + 1;
    if (tokens > room) return false;
    this.items.push(item);
    this.tokens += tokens;
    return true;
  }

  async fillTo(tokens: number): Promise<void> {
    while (await this.takeOne(tokens - this.tokens));
  }
}

/** Fills the groups with at most `room` tokens in all. */
export async function shareOut(groups: readonly Group[], room: number): Promise<void> {
  // What a complete group leaves of its share raises the shares of the others.
  for (let open = groups; ; ) {
    const pool = room - sum(groups, "tokens") + sum(open, "tokens");
    const perShare = pool / sum(open, "share");
    await Promise.all(open.map((group) => group.fillTo(group.share * perShare)));
    if (!open.some((group) => group.complete)) break;
    open = open.filter((group) => !group.complete);
  }
  // The remainders go round an item at a time, first to groups whose share was too small for any.
  const turns = new Set([...groups.filter(({ items }) => items.length === 0), ...groups]);
  while (turns.size > 0) {
    for (const group of turns) if (!(await group.takeOne(room - sum(groups, "tokens")))) turns.delete(group);
  }
}

function sum(groups: readonly Group[], field: "tokens" | "share"): number {
  return groups.reduce((total, group) => total + group[field], 0);
}
