/** Larger batches cost less for each call, but leave the next process idle while they fill. */
const MAX_BATCH_ITEMS = 16;
const MAX_BATCH_BYTES = 1024 * 1024;
/** Covers the tags, lengths and small fields around an item's text. */
export const ITEM_OVERHEAD_BYTES = 1024;
/** An item this long fills a batch, and so is sent before `push` returns. */
export const SENT_AT_ONCE_LENGTH: number = Math.ceil(MAX_BATCH_BYTES / 3);

/**
 * Gathers what is ready in one turn of the event loop into one gRPC message, since grpc-js costs by
 * the message. A batch passes 1 MiB only when it holds a single item.
 */
export class Batcher<Item> {
  #items: Item[] = [];
  #bytes = 0;
  #scheduled = false;
  readonly #send: (items: Item[]) => void;

  constructor(send: (items: Item[]) => void) {
    this.#send = send;
  }

  /**
   * `textLength` is the length of all the item's unbounded strings and bytes together. `isAlone` says that no
   * other call is open, so that little could be gained by waiting for the end of the turn.
   */
  push(item: Item, textLength: number, isAlone = false): void {
    // A UTF-16 unit takes at most three bytes, so this bounds the size without measuring it.
    const bytes = textLength * 3 + ITEM_OVERHEAD_BYTES;
    if (this.#bytes + bytes > MAX_BATCH_BYTES) this.flush();
    this.#items.push(item);
    this.#bytes += bytes;
    if (this.#items.length === MAX_BATCH_ITEMS || textLength >= SENT_AT_ONCE_LENGTH) this.flush();
    else if (isAlone) process.nextTick(this.#flushSoon);
    else if (!this.#scheduled) {
      this.#scheduled = true;
      setImmediate(this.#endTurn);
    }
  }

  readonly #flushSoon = (): void => this.flush();

  readonly #endTurn = (): void => {
    this.#scheduled = false;
    this.flush();
  };

  flush(): void {
    if (this.#items.length === 0) return;
    const items = this.#items;
    this.#items = [];
    this.#bytes = 0;
    this.#send(items);
  }
}
