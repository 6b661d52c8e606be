// Single values that all brokers of a database share.
import type { Knex } from "knex";

export async function readSetting(db: Knex, name: string): Promise<string | undefined> {
  return (await db("settings").where({ name }).first("value"))?.value;
}

export async function writeSetting(db: Knex, name: string, value: string | number): Promise<void> {
  await db("settings")
    .insert({ name, value: String(value) })
    .onConflict("name")
    .merge();
}
