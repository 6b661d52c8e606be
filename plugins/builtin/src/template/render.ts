import { tool } from "tenon-sdk";
import { membersOf } from "../json-text.js";
import { fields, record, TEXT } from "../schemas.js";

export const render = tool({
  title: "Render Template",
  description:
    'Fill a Liquid text template with values, as in "Hello {{ user.name }}", with {% if %}, {% for %} and filters. ' +
    "Nothing is HTML-escaped unless the escape filter is used. A missing value is an error.",
  readOnly: true,
  idempotent: true,
  input: fields(
    {
      template: { ...TEXT, description: "The template, in Liquid" },
      values: { type: "object", description: "What the template's names stand for" },
    },
    ["template"],
  ),
  output: record({ text: TEXT }),
  async run({ template }, { inputJson }) {
    const { renderLiquid } = await import("./liquid.js");
    return { text: renderLiquid(template, membersOf(inputJson).get("values") ?? "{}") };
  },
});
