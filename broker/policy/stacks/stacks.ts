import type { Stack } from "#gen/stacks";
import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { Listeners } from "../../base/listeners.js";
import { fieldChecker, NAME } from "../../base/schemas/fields.js";
import { Mirror } from "../../store/mirror.js";
import type { Store } from "../../store/store.js";
import type { Caller } from "../access/caller.js";
import { deletingStacks, describeStacks, purgeStack, readStacks, setActiveStack } from "./table.js";

const checkNewStack = fieldChecker<{ id: string }>({ id: NAME });

/** The stacks and which one is active, cached because every call asks. */
export class Stacks {
  readonly #store: Store;
  readonly #mirror: Mirror;
  readonly #listeners = new Listeners();
  readonly #beforePurge: ((id: string) => Promise<void>)[] = [];
  #ids: ReadonlySet<string> = new Set();
  #active: string | undefined;

  private constructor(store: Store) {
    this.#store = store;
    this.#mirror = new Mirror(store, "stacks", () => this.#load());
  }

  static async open(store: Store): Promise<Stacks> {
    const stacks = new Stacks(store);
    await stacks.#mirror.reload();
    return stacks;
  }

  get active(): string | undefined {
    return this.#active;
  }

  get ids(): ReadonlySet<string> {
    return this.#ids;
  }

  /**
   * The stack that a request works on: the one it names, else its call's, else the active one.
   * For one who is limited to other stacks than the active one, the first of those stands in for it.
   */
  resolve({ principal, parent, stackIds: allowed }: Caller, named: string | undefined): string | undefined {
    const id = named || (parent ? parent.stackId : this.#defaultWithin(allowed));
    if (!id) return undefined;
    // Both are checked before existence, so that nobody learns which other stacks there are.
    if (allowed && !allowed.includes(id)) {
      throw forbidden(`${principal.id} may use only the stacks ${allowed.join(", ")}, not "${id}"`);
    }
    if (principal.kind === "plugin" && id !== parent?.stackId && id !== this.#active) {
      throw forbidden(`${principal.id} may use only its call's stack or the active one, not "${id}"`);
    }
    return this.#existing(id);
  }

  /** Whether `resolve` would let the caller name this stack. */
  mayUse({ principal, parent, stackIds }: Caller, id: string): boolean {
    const isAtHand = principal.kind !== "plugin" || id === parent?.stackId || id === this.#active;
    return isAtHand && (stackIds?.includes(id) ?? true);
  }

  /** Gives a write that failed because its stack was deleted meanwhile the error that says so. */
  explainLoss<Result>(id: string, write: Promise<Result>): Promise<Result> {
    return write.catch(async (error: unknown) => {
      await this.catchUp().catch(() => {});
      throw this.#ids.has(id) ? error : notFound(id);
    });
  }

  /** Gives the stacks in the order of their ids, with their counts of memories. */
  list(): Promise<Stack[]> {
    return this.#store.read(describeStacks);
  }

  async create(id: string): Promise<void> {
    checkNewStack({ id });
    await this.#mirror.write(async (db) => {
      const taken = await db("stacks").where({ id }).first("deleting");
      if (taken) {
        const message = `The stack "${id}" ${taken.deleting ? "is still being deleted" : "exists already"}`;
        throw brokerError("STACK_EXISTS", message);
      }
      await db("stacks").insert({ id, created_at: Date.now() });
    });
  }

  use(id: string): Promise<void> {
    return this.#mirror.write(async (db) => {
      if (!(await readStacks(db)).some((stack) => stack.id === id)) throw notFound(id);
      await setActiveStack(db, id);
    });
  }

  detach(): Promise<void> {
    return this.#mirror.write((db) => setActiveStack(db, undefined));
  }

  /** The stack is gone for every request at once. Its rows then go in steps, between other writes. */
  async delete(id: string): Promise<void> {
    await this.#mirror.write(async (db) => {
      if ((await readStacks(db)).some((stack) => stack.id === id && stack.active)) {
        const message = `The stack "${id}" is active. Use another or detach it, then delete it`;
        throw brokerError("STACK_ACTIVE", message);
      }
      if ((await db("stacks").where({ id }).update({ deleting: true })) === 0) throw notFound(id);
    });
    await this.#purge(id);
  }

  /** For deletions that a crash cut short. If another broker is still at one, both take the same steps. */
  async finishDeletions(): Promise<void> {
    for (const id of await this.#store.read(deletingStacks)) await this.#purge(id);
  }

  /** Lets a service end its work on a deleted stack while the rows are still there. */
  beforePurge(endWork: (id: string) => Promise<void>): void {
    this.#beforePurge.push(endWork);
  }

  /** Calls the listener when another stack, or none, becomes active. Gives a function that stops it. */
  onChange(listener: () => void): () => void {
    return this.#listeners.add(listener);
  }

  /** Takes up what other brokers have changed, without waiting for their notices. */
  catchUp(): Promise<void> {
    return this.#mirror.catchUp();
  }

  async #purge(id: string): Promise<void> {
    for (const endWork of this.#beforePurge) await endWork(id);
    await purgeStack(this.#store, id);
  }

  async #load(): Promise<void> {
    const stacks = await this.#store.read(readStacks);
    const before = this.#active;
    this.#ids = new Set(stacks.map(({ id }) => id));
    this.#active = stacks.find(({ active }) => active)?.id;
    if (this.#active !== before) this.#listeners.emit();
  }

  #defaultWithin(allowed: readonly string[] | undefined): string | undefined {
    return allowed ? (allowed.find((id) => id === this.#active) ?? allowed[0]) : this.#active;
  }

  #existing(id: string): string {
    if (!this.#ids.has(id)) throw notFound(id);
    return id;
  }
}

function forbidden(message: string): TenonError {
  return brokerError("STACK_FORBIDDEN", message);
}

function notFound(id: string): TenonError {
  return brokerError("STACK_NOT_FOUND", `There is no stack "${id}"`);
}
