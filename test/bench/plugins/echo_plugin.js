import { definePlugin, tool } from "tenon-sdk";

const schema = {
  type: "object",
  properties: {
    id: { type: "integer", minimum: 0 },
    tags: { type: "array", items: { type: "string" } },
    text: { type: "string" },
  },
  required: ["id", "tags", "text"],
  additionalProperties: false,
};

const echoOf = (shape) =>
  tool({ description: "Give back the input", input: shape, output: shape, run: (input) => input });

export default definePlugin({
  name: "echo",
  version: "1.0.0",
  activate(context) {
    const more = Array.from({ length: context.getConfig("tools", 1) - 1 }, (_, n) => [
      `echo${n}`,
      echoOf({ ...schema, title: `Schema ${n}` }),
    ]);
    context.setTools({ echo: echoOf(schema), ...Object.fromEntries(more) });
  },
});
