import { Block, type Details, type Likeness, type Row } from "./blocks.js";

/** Calls of tools that do not exist share a name once a batch has so many blocks, or each could have a row. */
const MANY_BLOCKS = 1000;
export const OTHER_TOOLS = "*";

/** The calls that have ended since the last write. */
export class Batch {
  /** About how much memory it takes. */
  bytes = 0;
  readonly #blocks: Block[] = [];
  readonly #open = new Map<string, Block>();
  #last: Block | undefined;

  get isCrowded(): boolean {
    return this.#blocks.length >= MANY_BLOCKS;
  }

  add(
    likeness: Likeness,
    number: number,
    atUs: number,
    durationUs: number,
    details: Details | undefined,
  ): void {
    let block = this.#last;
    if (!block || !isAlike(block.likeness, likeness) || !block.hasRoomAt(atUs)) {
      const key = Object.values(likeness).join("\n");
      block = this.#open.get(key);
      if (!block?.hasRoomAt(atUs)) {
        block = new Block(likeness, number, atUs);
        this.#open.set(key, block);
        this.#blocks.push(block);
        this.bytes += 512;
      }
    }
    this.#last = block;
    this.bytes += block.add(number, atUs, durationUs, details);
  }

  toRows(): Row[] {
    return this.#blocks.map((block) => block.toRow(false));
  }
}

/** It may say no of two that are, which only costs a look-up. */
function isAlike(a: Likeness, b: Likeness): boolean {
  const isSameCaller =
    a.caller === b.caller && a.tokenId === b.tokenId && a.chain === b.chain && a.parentId === b.parentId;
  return (
    isSameCaller && a.tool === b.tool && a.outcome === b.outcome && a.reason === b.reason && a.rule === b.rule
  );
}
