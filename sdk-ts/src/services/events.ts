import { Code, TenonError } from "../errors.js";
import { type EventBatch, type Event as EventMessage, EventService } from "../gen/tenon/v1/events_pb.js";
import { Reason } from "../reasons.js";
import type { Stub } from "../wire/channel.js";
import { type Plain, plain } from "./plain.js";
import { jsonOf, type Scope, type StackOptions } from "./scope.js";

export type TenonEvent = Plain<EventMessage> & { time: Date };

export interface SubscribeOptions {
  /** Patterns in which * stands for any text, such as "node.*". By default, every type. */
  types?: string[];
  /** An event's cursor, or "0" for the oldest that is kept. By default, the present. */
  after?: string;
  /** Without `after`, how many of the latest events to begin with. */
  last?: number;
  /** By default, every stack that the reader may use, and the events that belong to none. */
  stackId?: string;
  /** False ends the loop at the present. */
  follow?: boolean;
  /** Leaves out nothing for lack of trust. Only for the operator. */
  includeDistrusted?: boolean;
  /** Aborting it ends the loop without an error. */
  signal?: AbortSignal;
  /**
   * Is called, and awaited, where events were missed. The loop then goes on after `cursor`.
   * Without it the loop throws `Reason.EventsMissed`, with that `cursor` in `detailsJson`.
   */
  onMissed?: (cursor: string) => unknown;
}

/** The log of what has happened. A reader gets only what its permissions, stacks and trust allow. */
export class Events {
  readonly #scope: Scope;
  readonly #stub: Stub<typeof EventService>;

  /** @internal */
  constructor(scope: Scope) {
    this.#scope = scope;
    this.#stub = scope.stub(EventService);
  }

  /** The event's type is the caller's principal, a slash and `name`. It needs `memory.write`. */
  async emit(
    name: string,
    data?: object,
    { stackId }: StackOptions = {},
  ): Promise<{ type: string; cursor: string }> {
    const request = { name, dataJson: jsonOf(data), stackId };
    const { type, cursor } = await this.#stub.emitEvent(request, this.#scope.rpc());
    return { type, cursor };
  }

  /** Oldest first, from when the loop starts until it is left, the signal aborts or the client is closed. */
  async *subscribe(options: SubscribeOptions = {}): AsyncGenerator<TenonEvent> {
    const { follow = true, signal, onMissed = throwMissed, ...filter } = options;
    for await (const batch of this.#batches({ ...filter, follow }, signal)) {
      if (batch.missed) await onMissed(cursorBefore(batch));
      for (const event of batch.events) {
        if (this.#isEnded(signal)) return;
        yield plain(event) as TenonEvent;
      }
    }
  }

  async *#batches(request: SubscribeOptions, signal: AbortSignal | undefined): AsyncGenerator<EventBatch> {
    // A client that was closed beforehand is refused, as for any other request.
    const wasClosed = this.#scope.isClosed;
    try {
      yield* this.#stub.readEvents(request, this.#scope.rpc({ signal }));
    } catch (error) {
      if (wasClosed || !this.#isEnded(signal)) throw error;
    }
  }

  #isEnded(signal: AbortSignal | undefined): boolean {
    return signal?.aborted || this.#scope.isClosed;
  }
}

/** The batch's own cursor is past its events, so a reader that went on from there would lose them too. */
function cursorBefore({ events: [first], cursor }: EventBatch): string {
  return first ? String(BigInt(first.cursor) - 1n) : cursor;
}

function throwMissed(cursor: string): never {
  throw new TenonError(Code.DataLoss, `Events were missed. Subscribe after "${cursor}" to go on`, {
    reason: Reason.EventsMissed,
    detailsJson: JSON.stringify({ cursor }),
  });
}
