import type { Knex } from "knex";
import { brokerError } from "../base/errors.js";
import type { Dialect } from "./dialect.js";
import { createMemoryTables } from "./migrations/001-memory.js";
import { createOperationTables } from "./migrations/002-operations.js";
import { createGraphTables } from "./migrations/003-graph.js";
import { createDocumentTables } from "./migrations/004-documents.js";
import { createVectorTables } from "./migrations/005-vectors.js";
import { createModelUsageTable } from "./migrations/006-model-usage.js";
import { createWorkflowTables } from "./migrations/007-workflows.js";
import { createTokenTable } from "./migrations/008-tokens.js";
import { createAuditTable } from "./migrations/009-audit.js";
import { createBrokerTable } from "./migrations/010-brokers.js";
import { addOperationCallers } from "./migrations/011-operation-callers.js";
import { addOperationCrashes } from "./migrations/012-operation-crashes.js";
import { addHistoryBounds } from "./migrations/013-history-bounds.js";
import { addUnattendedWork } from "./migrations/014-unattended.js";
import { addGovernance } from "./migrations/015-governance.js";
import { addDocumentReading } from "./migrations/016-document-reading.js";
import { addRanking } from "./migrations/017-ranking.js";
import { addLineage } from "./migrations/018-lineage.js";
import { addDocumentPaths } from "./migrations/019-document-paths.js";
import { addConsoleSessions } from "./migrations/020-console-sessions.js";
import { addCallTotals } from "./migrations/021-call-totals.js";

interface Migration {
  readonly name: string;
  up(db: Knex, dialect: Dialect): Promise<void>;
}

/** In order. Once released, a migration never changes: add another. */
const MIGRATIONS: readonly Migration[] = [
  { name: "001-memory", up: createMemoryTables },
  { name: "002-operations", up: createOperationTables },
  { name: "003-graph", up: createGraphTables },
  { name: "004-documents", up: createDocumentTables },
  { name: "005-vectors", up: createVectorTables },
  { name: "006-model-usage", up: createModelUsageTable },
  { name: "007-workflows", up: createWorkflowTables },
  { name: "008-tokens", up: createTokenTable },
  { name: "009-audit", up: createAuditTable },
  { name: "010-brokers", up: createBrokerTable },
  { name: "011-operation-callers", up: addOperationCallers },
  { name: "012-operation-crashes", up: addOperationCrashes },
  { name: "013-history-bounds", up: addHistoryBounds },
  { name: "014-unattended", up: addUnattendedWork },
  { name: "015-governance", up: addGovernance },
  { name: "016-document-reading", up: addDocumentReading },
  { name: "017-ranking", up: addRanking },
  { name: "018-lineage", up: addLineage },
  { name: "019-document-paths", up: addDocumentPaths },
  { name: "020-console-sessions", up: addConsoleSessions },
  { name: "021-call-totals", up: addCallTotals },
];

export const MIGRATIONS_TABLE = "migrations";

const sourceFor = (dialect: Dialect): Knex.MigrationSource<Migration> => ({
  getMigrations: async () => [...MIGRATIONS],
  getMigrationName: ({ name }) => name,
  getMigration: async ({ name, up }) => ({
    up: (db) => up(db, dialect),
    down: () => Promise.reject(new Error(`${name} cannot be undone; restore a backup`)),
  }),
});

/** Brings the schema up to date in one transaction. A database that is current or newer is only read. */
export async function migrate(db: Knex, dialect: Dialect, databaseName: string): Promise<void> {
  const pending = await pendingMigrations(db, databaseName);
  if (pending.length === 0) return;
  await db.migrate.latest({ migrationSource: sourceFor(dialect), tableName: MIGRATIONS_TABLE });
  await dialect.afterMigrations(db);
}

/** Only reads. Throws if the database is newer than this version. */
export async function pendingMigrations(db: Knex, databaseName: string): Promise<string[]> {
  const applied: string[] = (await db.schema.hasTable(MIGRATIONS_TABLE))
    ? await db(MIGRATIONS_TABLE).pluck("name")
    : [];
  const unknown = applied.find((name) => !MIGRATIONS.some((migration) => migration.name === name));
  if (unknown !== undefined) {
    throw brokerError(
      "DATABASE_TOO_NEW",
      `${databaseName} was written by a newer version of Tenon (it has the migration "${unknown}"). Upgrade Tenon to use it`,
    );
  }
  return MIGRATIONS.map(({ name }) => name).filter((name) => !applied.includes(name));
}

/** Completes a sentence about a database that lacks these migrations. */
export function describePending(pending: readonly string[]): string {
  return pending.length > 0 ? `the next start will migrate it (${pending.join(", ")})` : "is up to date";
}
