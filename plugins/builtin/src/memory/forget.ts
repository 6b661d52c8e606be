import { tool } from "tenon-sdk";
import { fields, record, TEXTS } from "../schemas.js";

export const forget = tool({
  title: "Forget",
  description:
    "Delete memories for good, by the ids that memory.remember or memory.search gave. " +
    "Callers other than the operator can forget only what they wrote.",
  readOnly: false,
  idempotent: true,
  destructive: true,
  input: fields({ ids: TEXTS }, ["ids"]),
  output: record({ forgotten: { type: "integer" } }),
  run: async ({ ids }, context) => ({ forgotten: await context.forget(ids) }),
});
