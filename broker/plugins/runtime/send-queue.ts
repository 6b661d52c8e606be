import type { MessageInitShape } from "@bufbuild/protobuf";
import type { BrokerMessageSchema } from "#gen/plugin";
import type { TenonError } from "#sdk/errors";
import { Batcher } from "#sdk/wire/batcher";

export type Outgoing = MessageInitShape<typeof BrokerMessageSchema>;

/** The broker's end of an Attach stream. */
export interface Transport {
  /** Gives a promise if the plugin is now behind with its reading, which settles when it has caught up. */
  send(messages: Outgoing[]): Promise<void> | undefined;
  end(error?: TenonError): void;
}

/** What is on its way to a plugin. While it is not reading, messages wait here, where they can be taken back. */
export class Outbox {
  transport: Transport | undefined;
  readonly #batcher = new Batcher<Outgoing>((messages) => this.#write(messages));
  readonly #held = new Map<number | string, { message: Outgoing; textLength: number }>();
  #isBehind = false;

  /** A message takes the place of a held one with the same key. */
  push(key: number | string, message: Outgoing, textLength: number, isAlone: boolean): void {
    if (this.#isBehind) this.#held.set(key, { message, textLength });
    else this.#batcher.push(message, textLength, isAlone);
  }

  /** Whether the message was still held, and so will never be sent. */
  withdraw(key: number | string): boolean {
    return this.#held.delete(key);
  }

  end(error?: TenonError): void {
    this.#held.clear();
    this.#batcher.flush();
    this.transport?.end(error);
  }

  #write(messages: Outgoing[]): void {
    const caughtUp = this.transport?.send(messages);
    if (!caughtUp || this.#isBehind) return;
    this.#isBehind = true;
    void caughtUp.then(() => this.#sendHeld());
  }

  #sendHeld(): void {
    this.#isBehind = false;
    for (const [key, { message, textLength }] of this.#held) {
      if (this.#isBehind) return;
      this.#held.delete(key);
      this.#batcher.push(message, textLength);
    }
  }
}
