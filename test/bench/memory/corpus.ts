import type { MessageInitShape } from "@bufbuild/protobuf";
import { type MemoryRecordSchema, MemoryService } from "#gen/memory";
import type { Channel } from "#sdk/wire/channel";

type RecordInit = MessageInitShape<typeof MemoryRecordSchema>;

const VOCABULARY = 50_000;
/** The commonest words of English, in order. Made-up words take the ranks after them. */
const COMMONEST = `the of and to a in is that it for was on with as he be at by this had not are but from or
  have an they which you were her all she there would their we him been has when who will more if out so
  what up its about into than them can only other some could these then do my now such like our over me`.split(
  /\s+/,
);
const SYLLABLES = [..."bdfgklmnprtvz"].flatMap((consonant) => [..."aiou"].map((vowel) => consonant + vowel));
const OPENINGS = ["What did we", "When was the", "Who has a", "Why does the", "How do they", "Where is my"];

const RECORDS_PER_REQUEST = 1000;

/** Seeded text that follows Zipf's law: a word's frequency is inverse to its rank. */
export class Corpus {
  #state: number;

  constructor(seed: number) {
    this.#state = seed;
  }

  sentence(): string {
    return this.#words(8 + this.#below(17));
  }

  /** Three to six words that are not stop words, as frequent in questions as they are in memories. */
  question(): string {
    const words = Array.from({ length: 3 + this.#below(4) }, () => this.#word(COMMONEST.length));
    return `${OPENINGS[this.#below(OPENINGS.length)]} ${words.slice(1).join(" ")} about the ${words[0]}?`;
  }

  record(): RecordInit {
    return {
      kind: this.#kind(),
      tags: [this.#word(COMMONEST.length)],
      context: `project-${this.#below(20)}`,
    };
  }

  #kind(): RecordInit["kind"] {
    const percent = this.#below(100);
    const text = this.sentence();
    if (percent < 30) return { case: "note", value: { content: text } };
    if (percent < 55) return { case: "episode", value: { objective: this.#words(5), outcome: text } };
    if (percent < 75) return { case: "raw", value: { content: text } };
    if (percent < 90) return { case: "belief", value: { statement: text, confidence: this.#random() } };
    if (percent < 95) {
      const status = this.#below(10) === 0 ? "active" : "completed";
      return { case: "goal", value: { title: this.#words(5), description: text, status } };
    }
    if (percent < 99) {
      // The state never repeats, so no two relationships merge.
      return { case: "relationship", value: { otherEntityId: `person-${this.#state}`, notes: text } };
    }
    return { case: "value", value: { name: this.#words(2), statement: text, priority: this.#below(101) } };
  }

  #words(count: number): string {
    return Array.from({ length: count }, () => this.#word(0)).join(" ");
  }

  #word(firstRank: number): string {
    const rank = Math.floor((firstRank + 1) * (VOCABULARY / (firstRank + 1)) ** this.#random()) - 1;
    return COMMONEST[rank] ?? madeUpWord(rank);
  }

  #below(limit: number): number {
    return Math.floor(this.#random() * limit);
  }

  /** The Park–Miller generator, since Math.random takes no seed. */
  #random(): number {
    this.#state = (this.#state * 48_271) % 2_147_483_647;
    return this.#state / 2_147_483_647;
  }
}

function madeUpWord(rank: number): string {
  const syllable = SYLLABLES[rank % SYLLABLES.length] ?? "";
  return rank === 0 ? "" : syllable + madeUpWord(Math.floor(rank / SYLLABLES.length));
}

/** Writes `count` memories of all kinds to the active stack. */
export async function fill(channel: Channel, count: number): Promise<void> {
  const memory = channel.stub(MemoryService);
  const corpus = new Corpus(20_240_229);
  let left = count;
  const writer = async (): Promise<void> => {
    while (left > 0) {
      const records = Array.from({ length: Math.min(left, RECORDS_PER_REQUEST) }, () => corpus.record());
      left -= records.length;
      await memory.writeMemories({ records });
    }
  };
  await Promise.all([writer(), writer(), writer()]);
}
