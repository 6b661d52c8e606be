import type { Knex } from "knex";
import { brokerError } from "../../base/errors.js";
import { VECTORS } from "../../store/scopes.js";
import type { Store } from "../../store/store.js";
import { lastSpace, type Space } from "./embedding-table.js";

/**
 * Picks the vector space for this broker's model. A new space means embedding every document again, so
 * brokers with different models must not keep replacing each other's: a broker never replaces a space that
 * another made after it started.
 */
export class Spaces {
  readonly #store: Store;
  readonly #model: string;
  /** The id of the space that was in use when this broker started, or that it has used since. */
  #replaceableId: number;

  private constructor(store: Store, model: string, replaceableId: number) {
    this.#store = store;
    this.#model = model;
    this.#replaceableId = replaceableId;
  }

  /** Another prefix gives a document another vector, so it counts as another model. */
  static async open(store: Store, model: string, documentPrefix = ""): Promise<Spaces> {
    const name = documentPrefix ? `${model} with the prefix ${JSON.stringify(documentPrefix)}` : model;
    return new Spaces(store, name, (await store.read(lastSpace))?.id ?? 0);
  }

  /** The model as its spaces name it. */
  get model(): string {
    return this.#model;
  }

  /** The space in use, if it is this model's. Throws if another broker's model has taken over. */
  async current(): Promise<Space | undefined> {
    const last = await this.#store.read(lastSpace);
    if (last?.model === this.#model) return last;
    this.#requireReplaceable(last);
    return undefined;
  }

  /** The id of the space of a vector that the model has just made. */
  async idFor(dimensions: number): Promise<number> {
    const model = this.#model;
    const find = async (db: Knex): Promise<number | undefined> => {
      const last = await lastSpace(db);
      if (last?.model === model && last.dimensions === dimensions) return last.id;
      this.#requireReplaceable(last);
      return undefined;
    };
    const begin = async (db: Knex): Promise<number> =>
      (await find(db)) ?? (await db("vector_spaces").insert({ model, dimensions }, ["id"]))[0].id;
    const id = (await this.#store.read(find)) ?? (await this.#store.write(begin, { scopes: [VECTORS] }));
    this.#replaceableId = Math.max(this.#replaceableId, id);
    return id;
  }

  #requireReplaceable(last: Space | undefined): void {
    if (!last || last.id <= this.#replaceableId || !this.#store.notices.isShared) return;
    throw brokerError(
      "EMBEDDING_MODEL_DIFFERS",
      `Another broker has changed the embedding model to ${last.model} (${last.dimensions} dimensions), and this one has ${this.#model}. Give every broker the same model, and restart this one`,
    );
  }
}
