import { definePlugin, tool } from "tenon-sdk";

const schema = { type: "object", properties: { id: { type: "integer" } }, required: ["id"] };

export default definePlugin({
  name: "light",
  version: "1.0.0",
  tools: { echo: tool({ input: schema, output: schema, run: (input) => input }) },
});
