import type { Dialect } from "../dialect.js";

export const sqliteDialect: Dialect = {
  vectorType: "blob",
  indexesTwoLabels: true,
  async createTrigger(db, { name, event, when = "true", statement }) {
    await db.raw(`create trigger ${name} ${event} when ${when} begin ${statement}; end`);
  },
  // Each collection's table is made by its first write.
  async createTextIndex() {},
  async afterMigrations() {},
};
