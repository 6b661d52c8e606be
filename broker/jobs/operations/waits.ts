import type { Operation } from "#gen/operations";
import { brokerError } from "../../base/errors.js";
import type { Caller } from "../../policy/access/caller.js";
import type { ToolRegistry } from "../../tools/registry.js";
import type { ToolProvider } from "../../tools/tool.js";
import { operationBehind, type Work } from "./attempt.js";
import type { Queue } from "./queue.js";

/** An open call, or a running operation by its id. */
type Waiter = Work | string;

/** Which calls and operations wait for which operations. A wait that could never end is refused. */
export class Waits {
  readonly #queue: Queue;
  readonly #registry: ToolRegistry;
  readonly #awaited = new Map<Waiter, Set<Operation>>();

  constructor(queue: Queue, registry: ToolRegistry) {
    this.#queue = queue;
    this.#registry = registry;
  }

  /** Gives the function that ends the wait. */
  begin(caller: Caller, operation: Operation): () => void {
    const waiterId = operationBehind(caller);
    const calls: Work[] = [];
    for (let call: Work | undefined = caller.call; call; call = call.parent) calls.push(call);
    const waiters: Waiter[] = waiterId === undefined ? calls : [...calls, waiterId];
    for (const waiter of waiters)
      this.#awaited.set(waiter, (this.#awaited.get(waiter) ?? new Set()).add(operation));
    const forget = (): void => {
      for (const waiter of waiters) {
        const awaited = this.#awaited.get(waiter);
        if (awaited?.delete(operation) && awaited.size === 0) this.#awaited.delete(waiter);
      }
    };

    const cause = waiters.length > 0 && this.#whyEndless(operation, waiterId, calls);
    if (cause) {
      forget();
      const message = `The wait for ${operation.name} would never end: ${cause}`;
      throw brokerError("WOULD_DEADLOCK", message);
    }
    const takeBack = waiterId === undefined ? undefined : this.#queue.lend(waiterId, operation.id);
    return () => {
      forget();
      takeBack?.();
    };
  }

  #whyEndless(operation: Operation, waiterId: string | undefined, calls: Work[]): string | undefined {
    if (operation.id === waiterId || this.#waitsFor(operation.id, ({ id }) => id === waiterId)) {
      return "it cannot end before the operation that waits for it does";
    }
    const providers = [
      this.#providerOf(operation),
      ...calls.map(({ label = "" }) => this.#registry.get(label)?.provider),
    ];
    const stuck = providers.find((provider) => provider && this.#isStuck(provider));
    return (
      stuck &&
      `each slot of plugin ${stuck.name} is taken by a call that waits for one more call of it (limits.max_open_calls, or its max_concurrency)`
    );
  }

  /** The queue can lend its own slots, but a plugin was promised that it gets no more calls than it has. */
  #isStuck(provider: ToolProvider): boolean {
    const holders = provider.callsIfFull?.();
    if (!holders) return false;
    const needsSlot = (operation: Operation): boolean =>
      this.#providerOf(operation) === provider &&
      ![...holders].some((call) => call.operationId === operation.id);
    for (const call of holders) if (!this.#waitsFor(call, needsSlot)) return false;
    return true;
  }

  /** Directly or through others. */
  #waitsFor(first: Waiter, matches: (operation: Operation) => boolean): boolean {
    const reached = new Set([first]);
    for (const waiter of reached) {
      for (const operation of this.#awaited.get(waiter) ?? []) {
        if (matches(operation)) return true;
        reached.add(operation.id);
      }
    }
    return false;
  }

  #providerOf({ kind, name }: Operation): ToolProvider | undefined {
    return kind === "tool" ? this.#registry.get(name)?.provider : undefined;
  }
}
