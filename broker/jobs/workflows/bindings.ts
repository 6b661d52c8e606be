import type { Knex } from "knex";
import { lastSequence } from "../../store/events.js";

/** A trigger fires only for times and events after this. */
export interface Since {
  readonly atMs: number;
  readonly sequence: number;
}

/** What was settled when the operator added a workflow. */
export interface Bindings {
  /** By the id of each tool that gets a secret, the principal that provided it then. */
  readonly providers: Readonly<Record<string, string>>;
  /** By each trigger's key. */
  readonly since: Readonly<Record<string, Since>>;
  readonly isPaused: boolean;
}

/** A trigger that was there before goes on from where it is, so adding a workflow again loses no firing. */
export async function bind(
  db: Knex,
  triggerKeys: readonly string[],
  providers: Bindings["providers"],
  before: Bindings | undefined,
): Promise<Bindings> {
  const now = { atMs: Date.now(), sequence: await lastSequence(db) };
  const since = Object.fromEntries(triggerKeys.map((key) => [key, before?.since[key] ?? now]));
  return { providers, since, isPaused: before?.isPaused ?? false };
}
