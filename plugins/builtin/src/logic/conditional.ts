import { tool } from "tenon-sdk";
import { membersOf, resultOf } from "../json-text.js";
import { fields, record } from "../schemas.js";

export const conditional = tool({
  title: "Conditional",
  description: "Choose between two JSON values by a true or false condition, and say which was chosen.",
  readOnly: true,
  idempotent: true,
  input: fields(
    {
      condition: { type: "boolean" },
      if_true: { description: "The result when the condition is true; null if left out" },
      if_false: { description: "The result when the condition is false; null if left out" },
    },
    ["condition"],
  ),
  output: record({ result: {}, branch_taken: { type: "string", enum: ["true", "false"] } }),
  run: ({ condition }, { inputJson }) =>
    resultOf({
      result: membersOf(inputJson).get(condition ? "if_true" : "if_false") ?? "null",
      branch_taken: `"${condition}"`,
    }),
});
