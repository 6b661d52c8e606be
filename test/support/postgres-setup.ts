import { mkdirSync } from "node:fs";
import { openPostgres } from "../../broker/store/postgres/engine.js";
import { createDatabase, TestPostgres } from "./postgres.js";

/** Starts the "postgres" project's server, with the database that each test's own is a copy of. */
export default async function setup(project) {
  const dir = project.config.env.TEST_POSTGRES_DIR;
  mkdirSync(dir, { mode: 0o700 });
  const server = await new TestPostgres(dir).start("fsync=off", "full_page_writes=off");
  try {
    await (await openPostgres(createDatabase({ dir, template: "template0", name: "migrated" }))).close();
  } catch (error) {
    await server.close();
    throw error;
  }
  return () => server.close();
}
