import type { Knex } from "knex";
import { SOURCE_PATTERN } from "../../base/names.js";
import type { Data } from "./data.js";
import type { Plugins } from "./plugins.js";
import type { Work } from "./work.js";

/**
 * The ids of the clients that have a token, of the installed plugins, and of the triggers. The entity is among them too if it
 * is another broker's plugin, or has stored or queued something, as a client without a token may have.
 */
export async function knownPrincipals(deps: Data & Plugins & Work, entity: string): Promise<string[]> {
  const { clientTokens, catalog, operations, workflows, store, stacks } = deps;
  const ids = new Set([
    ...clientTokens.list().map(({ name }) => `client:${name}`),
    ...catalog.all().map(({ name }) => `plugin:${name}`),
    ...workflows.library
      .all()
      .flatMap(({ definition: { name, triggers } }) => (triggers.length > 0 ? [`trigger:${name}`] : [])),
  ]);
  if (ids.has(entity) || !SOURCE_PATTERN.test(entity)) return [...ids];
  const isKnown =
    operations.permissionsElsewhere(entity) ??
    (await store.read((db) => hasActed(db, entity, [...stacks.ids])));
  return isKnown ? [...ids, entity] : [...ids];
}

async function hasActed(db: Knex, id: string, stacks: string[]): Promise<boolean> {
  for (const table of ["memories", "relationship_parts", "documents"]) {
    if (await db(table).whereIn("stack", stacks).where({ source: id }).first("id")) return true;
  }
  return Boolean(await db("operations").where({ parent_id: null, owner: id }).first("id"));
}
