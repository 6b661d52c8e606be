// The tools that @modelcontextprotocol/conformance expects. Aliases give them its names.
import { setTimeout as sleep } from "node:timers/promises";
import { Code, definePlugin, TenonError, tool } from "tenon-sdk";

const text = { type: "text", text: "Some text" };
const image = { type: "image", mimeType: "image/png", data: Buffer.from("a picture").toString("base64") };
const audio = { type: "audio", mimeType: "audio/wav", data: Buffer.from("a sound").toString("base64") };
const resource = {
  type: "resource",
  resource: { uri: "test://note", mimeType: "text/plain", text: "A note" },
};

const giving = (...blocks) => tool({ description: "Gives fixed content", run: () => ({ _content: blocks }) });

let changes = 0;

const tools = {
  test_simple_text: giving(text),
  test_image_content: giving(image),
  test_audio_content: giving(audio),
  test_embedded_resource: giving(resource),
  test_multiple_content_types: giving(text, image, resource),
  test_logging_tool: tool({
    description: "Logs, which no client is to see",
    run(_input, context) {
      context.log.info("for the plugin's log alone");
      return {};
    },
  }),
  test_streaming_elicitation: giving(text),
  test_error_handling: tool({
    description: "Fails",
    run() {
      throw new TenonError(Code.FailedPrecondition, "This tool always fails");
    },
  }),
  test_tool_with_progress: tool({
    description: "Reports progress",
    async run(_input, context) {
      for (const done of [0, 50, 100]) {
        context.progress(done, 100);
        await sleep(150);
      }
      return {};
    },
  }),
  test_trigger_tool_change: tool({
    description: "Changes the list of tools",
    async run(_input, context) {
      await context.setTools({ ...tools, [`added_${++changes}`]: giving(text) });
      return {};
    },
  }),
  test_region_header: tool({
    description: "Has an argument that is mirrored in a header",
    input: { type: "object", properties: { region: { type: "string", "x-mcp-header": "Region" } } },
    run: (input) => input,
  }),
  json_schema_2020_12_tool: tool({
    description: "Has a schema that uses 2020-12 keywords",
    input: {
      $schema: "https://json-schema.org/draft/2020-12/schema",
      type: "object",
      $defs: { address: { $anchor: "addressDef", type: "object", properties: { city: { type: "string" } } } },
      properties: {
        address: { $ref: "#/$defs/address" },
        phone: { type: "string" },
        email: { type: "string" },
      },
      allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
      if: { required: ["address"] },
      // biome-ignore lint/suspicious/noThenProperty: a keyword of JSON Schema
      then: { required: ["phone"] },
      else: { required: ["email"] },
      additionalProperties: false,
    },
    run: () => ({}),
  }),
};

export default definePlugin({ name: "conformance", version: "1.0.0", tools });
