import { definePlugin, tool } from "tenon-sdk";

export default definePlugin({
  name: "scribe",
  version: "1.0.0",
  tools: {
    write: tool({
      description: "Store each text as a note, with some writers that each wait for one note at a time",
      input: {
        type: "object",
        properties: { texts: { type: "array", items: { type: "string" } }, writers: { type: "integer" } },
        required: ["texts", "writers"],
      },
      async run({ texts, writers }, context) {
        const ids = new Set();
        const writer = async () => {
          while (texts.length > 0) ids.add(await context.note(texts.pop()));
        };
        await Promise.all(Array.from({ length: writers }, writer));
        return { stored: ids.size };
      },
    }),
  },
});
