import { definePlugin, tool } from "tenon-sdk";
import { z } from "zod";

export default definePlugin({
  name: "__NAME__",
  version: "0.1.0",
  tools: {
    greet: tool({
      description: "Greet someone by name",
      input: z.object({ name: z.string().min(1).describe("Whom to greet") }),
      output: z.object({ greeting: z.string() }),
      examples: [{ name: "Ada" }],
      run({ name }) {
        return { greeting: `Hello, ${name}!` };
      },
    }),
  },
});
