import { create } from "@bufbuild/protobuf";
import type { Knex } from "knex";
import { type ModelUsage, ModelUsageSchema } from "#gen/admin";
import type { Store } from "../store/store.js";
import type { Usage } from "./answers.js";

const TABLE = "model_usage";
const COUNTERS = ["requests", "prompt_tokens", "completion_tokens", "total_tokens"];

export function recordUsage(store: Store, principal: string, model: string, usage: Usage): Promise<void> {
  return store.write(async (db) => {
    const sum = (name: string): Knex.Raw => db.raw("?? + ??", [`${TABLE}.${name}`, `excluded.${name}`]);
    await db(TABLE)
      .insert({
        principal,
        model,
        requests: 1,
        prompt_tokens: usage.promptTokens,
        completion_tokens: usage.completionTokens,
        total_tokens: usage.totalTokens,
      })
      .onConflict(["principal", "model"])
      .merge(Object.fromEntries(COUNTERS.map((name) => [name, sum(name)])));
  });
}

export async function listUsage(store: Store): Promise<ModelUsage[]> {
  const rows = await store.read((db) => db(TABLE).orderBy(["principal", "model"]));
  return rows.map((row) =>
    create(ModelUsageSchema, {
      principal: row.principal,
      model: row.model,
      requests: BigInt(row.requests),
      promptTokens: BigInt(row.prompt_tokens),
      completionTokens: BigInt(row.completion_tokens),
      totalTokens: BigInt(row.total_tokens),
    }),
  );
}
