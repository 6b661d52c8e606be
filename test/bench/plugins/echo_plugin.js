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

export default definePlugin({
  name: "echo",
  version: "1.0.0",
  tools: {
    echo: tool({ description: "Give back the input", input: schema, output: schema, run: (input) => input }),
  },
});
