import type { Knex } from "knex";

/** How brokers that share a database tell one another of changes. A payload is under 7,000 bytes. */
export interface Notices {
  /** False where there can be no other broker. */
  readonly isShared: boolean;
  /** Tells the other brokers soon. It never fails, but is lost if this broker dies first. */
  send(topic: string, payload?: string): void;
  /** Tells the other brokers if and when the transaction of this `write` commits. */
  sendWith(db: Knex, topic: string, payload?: string): Promise<void>;
  /**
   * Hears the other brokers; a notice sent without a payload has "". Undefined means that some may have
   * been missed, so read the database again. Gives the function that stops listening.
   */
  listen(topic: string, listener: (payload: string | undefined) => void): () => void;
  /** How long ago it was last certain that no notice had been missed. */
  silenceMs(): number;
  /**
   * Keeps other brokers from the work of that name until the function it gives is called. It gives nothing if
   * one of them has it. A claim ends with its connection, so it spares work, and must not guard data.
   */
  claim(name: string): Promise<(() => void) | undefined>;
}

/** For a database that one broker has to itself. */
export const NO_NOTICES: Notices = {
  isShared: false,
  send() {},
  async sendWith() {},
  listen: () => () => {},
  silenceMs: () => 0,
  claim: async () => () => {},
};
