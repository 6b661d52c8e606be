import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openSqlite } from "../../broker/store/sqlite/engine.js";

async function migratedBytes() {
  const dir = mkdtempSync(join(tmpdir(), "tenon-test-"));
  try {
    const file = join(dir, "tenon.db");
    await (await openSqlite(file, 0)).close();
    return readFileSync(file);
  } finally {
    rmSync(dir, { recursive: true });
  }
}

const MIGRATED = await migratedBytes();

/** Makes a new database with Tenon's tables in it. Migrating each would take longer than most tests do. */
export function createSqliteFile(file: string) {
  writeFileSync(file, MIGRATED, { flag: "wx" });
  return file;
}
