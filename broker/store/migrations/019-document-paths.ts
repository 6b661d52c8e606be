import type { Knex } from "knex";

export async function addDocumentPaths(_db: Knex): Promise<void> {}
