import { binary, definePlugin, tool } from "tenon-sdk";

const schema = {
  type: "object",
  properties: { data: binary },
  required: ["data"],
  additionalProperties: false,
};

export default definePlugin({
  name: "binary",
  version: "1.0.0",
  tools: {
    echo: tool({ description: "Give back the bytes", input: schema, output: schema, run: (input) => input }),
  },
});
