import { Code, TenonError } from "#sdk/errors";
import type { Requester } from "../access/requester.js";
import { Listeners } from "../listeners.js";
import type { Store } from "../store/store.js";

/** The stacks and which one is active, cached because every call asks. */
export class Stacks {
  readonly #store: Store;
  readonly #listeners = new Listeners();
  #ids: ReadonlySet<string> = new Set();
  #active: string | undefined;

  private constructor(store: Store) {
    this.#store = store;
  }

  static async open(store: Store): Promise<Stacks> {
    const stacks = new Stacks(store);
    await stacks.refresh();
    return stacks;
  }

  get active(): string | undefined {
    return this.#active;
  }

  /** The stack that a request works on: the one it names, else its call's, else the active one. */
  resolve({ principal, call }: Requester, named: string | undefined): string | undefined {
    if (!named) return call ? call.stackId : this.#active;
    // Checked first, so that a plugin cannot learn which other stacks exist.
    if (principal.kind === "plugin" && named !== call?.stackId && named !== this.#active) {
      throw new TenonError(
        Code.PermissionDenied,
        `${principal.id} may use only its call's stack or the active one, not "${named}"`,
        { reason: "STACK_FORBIDDEN" },
      );
    }
    if (!this.#ids.has(named)) {
      throw new TenonError(Code.NotFound, `There is no stack "${named}"`, { reason: "STACK_NOT_FOUND" });
    }
    return named;
  }

  /** Calls the listener when another stack, or none, becomes active. Gives a function that stops it. */
  onChange(listener: () => void): () => void {
    return this.#listeners.add(listener);
  }

  /** Reads the stacks again, after a change in the database. */
  async refresh(): Promise<void> {
    const rows: { id: string; active: string | null }[] = await this.#store.read((db) =>
      db("stacks").select("id", db("settings").where({ name: "active_stack" }).select("value").as("active")),
    );
    const before = this.#active;
    this.#ids = new Set(rows.map(({ id }) => id));
    this.#active = rows.find(({ id, active }) => id === active)?.id;
    if (this.#active !== before) this.#listeners.emit();
  }
}
