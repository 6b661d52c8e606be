import { tool } from "tenon-sdk";
import { fields, listOf, record } from "../schemas.js";
import { runSized } from "../threads.js";
import { mergeObjects } from "./functions.js";

export const merge = tool({
  title: "Merge Objects",
  description:
    "Combine JSON objects into one; where keys clash, the later object wins. " +
    "The deep strategy merges nested objects too. Arrays are replaced, never joined.",
  readOnly: true,
  idempotent: true,
  input: fields(
    {
      objects: { ...listOf({ type: "object" }), description: "The objects, from weakest to strongest" },
      strategy: { type: "string", enum: ["shallow", "deep"], default: "shallow" },
    },
    ["objects"],
  ),
  output: record({ result: { type: "object" } }),
  run: (_input, context) => runSized("data/functions", mergeObjects, context),
});
