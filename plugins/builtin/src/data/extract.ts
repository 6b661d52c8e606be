import { tool } from "tenon-sdk";
import { fields, record } from "../schemas.js";
import { runSized } from "../threads.js";
import { extractValue } from "./functions.js";

export const extract = tool({
  title: "Extract Data",
  description:
    "Pick one value out of nested JSON by its path, such as user.addresses[0].city. " +
    "A path that leads nowhere gives the default, with found false.",
  readOnly: true,
  idempotent: true,
  input: fields(
    {
      source: { description: "The JSON to look in" },
      path: {
        description: "Keys and indexes joined by dots, or as a list where a key holds a dot or a bracket",
        anyOf: [
          { type: "string" },
          { type: "array", items: { anyOf: [{ type: "string" }, { type: "integer", minimum: 0 }] } },
        ],
      },
      default: { description: "The value to give when nothing is found; null if left out" },
    },
    ["source", "path"],
  ),
  output: record({ value: {}, found: { type: "boolean" } }),
  run: (_input, context) => runSized("data/functions", extractValue, context),
});
