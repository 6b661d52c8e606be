import { rawJson, tool } from "tenon-sdk";
import { membersOf } from "../json-text.js";
import { resultOf } from "../result.js";
import { fields, record, TEXT, text } from "../schemas.js";
import { modelsOf, USAGE, usageOf } from "./models.js";

const TASK = "Extract data from the user's text, as one JSON object. Use only what the text says.";

export const extractJson = tool({
  title: "Extract JSON",
  description:
    "Have the configured language model turn free text into an object that is checked against a JSON Schema, " +
    "such as the names, dates and amounts in a letter. To pick a value out of JSON, use data.extract.",
  readOnly: true,
  idempotent: true,
  input: fields(
    {
      text: text("The text to read"),
      schema: { type: "object", description: "The JSON Schema of the object to give" },
      instructions: text("More about what to extract"),
      temperature: { type: "number", minimum: 0, maximum: 2 },
    },
    ["text", "schema"],
  ),
  output: record({ data: { type: "object" }, model: TEXT, usage: USAGE }),
  async run({ text, instructions = "", temperature }, context) {
    const answer = await modelsOf(context, "chat_model").chat(
      [
        { role: "system", content: `${TASK} ${instructions}`.trim() },
        { role: "user", content: text },
      ],
      { schema: rawJson(membersOf(context.inputJson).get("schema") ?? "{}"), temperature },
    );
    return resultOf({
      data: answer.content,
      model: JSON.stringify(answer.model),
      usage: JSON.stringify(usageOf(answer)),
    });
  },
});
