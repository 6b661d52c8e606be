import { Code, rawJson, TenonError, type ToolContext, tool } from "tenon-sdk";
import { fields, record, TEXT } from "../schemas.js";
import { inThread, SMALL_INPUT_LENGTH } from "../threads.js";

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
  async run(_input, context) {
    try {
      return rawJson(await renderAnywhere(context));
    } catch (error) {
      context.signal.throwIfAborted();
      const code = isOverLimit(error) ? Code.ResourceExhausted : Code.InvalidArgument;
      throw new TenonError(code, `The template cannot be rendered: ${TenonError.from(error).message}`);
    }
  },
});

/** A template that proves costly is rendered again in a thread. */
async function renderAnywhere(context: ToolContext): Promise<string> {
  if (context.inputJson.length <= SMALL_INPUT_LENGTH) {
    const { renderBriefly } = await import("./liquid.js");
    try {
      return renderBriefly(context.inputJson);
    } catch (error) {
      if (!isOverLimit(error)) throw error;
    }
  }
  return inThread("template/liquid", "renderInFull", context);
}

function isOverLimit(error: unknown): boolean {
  return /^(memory alloc|template render|parse length) limit/.test(TenonError.from(error).message);
}
