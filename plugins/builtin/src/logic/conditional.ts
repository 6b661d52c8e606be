import { tool } from "tenon-sdk";
import { chooseBranch } from "../data/functions.js";
import { fields, record } from "../schemas.js";
import { runSized } from "../threads.js";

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
  run: (_input, context) => runSized("data/functions", chooseBranch, context),
});
