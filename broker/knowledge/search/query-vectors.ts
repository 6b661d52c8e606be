import { notConfigured } from "../../models/errors.js";
import type { Caller } from "../../policy/access/caller.js";
import type { PlacedVector } from "../../store/vector-index.js";

/** A caller that may give up. */
export interface Searcher extends Caller {
  readonly signal?: AbortSignal;
}

/** Where a query's vector comes from. */
export interface QueryVectors {
  /** Fails when the model does. */
  embed(searcher: Searcher, text: string): Promise<PlacedVector>;
  /** Gives nothing, and soon, when the model is missing, down or slow. */
  embedIfQuick(searcher: Searcher, text: string): Promise<PlacedVector | undefined>;
  /** Checks a caller's own vector. Gives nothing while no item has one to compare it with. */
  place(values: readonly number[]): Promise<PlacedVector | undefined>;
}

export const WITHOUT_MODEL: QueryVectors = {
  embed: refuse,
  embedIfQuick: async () => undefined,
  place: refuse,
};

async function refuse(): Promise<never> {
  throw notConfigured("embedding_model");
}
