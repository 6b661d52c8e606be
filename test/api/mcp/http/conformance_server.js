// What @modelcontextprotocol/conformance expects of a server. It is mounted, and aliases give its tools these names.
import { setTimeout as sleep } from "node:timers/promises";
import { ResourceNotFoundError, Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const text = (text) => ({ type: "text", text });
const image = { type: "image", mimeType: "image/png", data: btoa("a picture") };
const audio = { type: "audio", mimeType: "audio/wav", data: btoa("a sound") };
const embedded = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "A note" } });
const string = { type: "string" };
const object = (properties) => ({ type: "object", properties });
const giving = (...content) => ({ run: () => ({ content }) });
const titled = [{ const: "one", title: "One" }];

/** Asks each question in a round of its own, and then gives what `done` makes of the last answer. */
function asking(
  questions,
  done = (answer) => ({ content: [text(`Hello, state-ok: ${JSON.stringify(answer)}`)] }),
) {
  const names = Object.keys(questions);
  return {
    run(_input, { mcpReq: { inputResponses = {} } }) {
      const round = names.findIndex((name) => inputResponses[name]) + 1;
      if (round === names.length) return done(inputResponses[names.at(-1)]);
      const params = { message: "Please say", requestedSchema: object(questions[names[round]]) };
      const inputRequests = { [names[round]]: { method: "elicitation/create", params } };
      return { resultType: "input_required", inputRequests };
    },
  };
}

export const TOOLS = {
  test_simple_text: giving(text("Some text")),
  test_image_content: giving(image),
  test_audio_content: giving(audio),
  test_embedded_resource: giving(embedded("test://note")),
  test_multiple_content_types: giving(text("Some text"), image, embedded("test://note")),
  test_logging_tool: giving(text("No client is to see a log")),
  test_streaming_elicitation: asking({ name: { name: string } }),
  test_error_handling: { run: () => ({ isError: true, content: [text("This tool always fails")] }) },
  test_tool_with_progress: {
    async run(_input, { mcpReq }) {
      for (const progress of [0, 50, 100]) {
        const params = { progressToken: mcpReq._meta.progressToken, progress, total: 100 };
        await mcpReq.notify({ method: "notifications/progress", params });
        await sleep(150);
      }
      return { content: [text("Done")] };
    },
  },
  test_trigger_tool_change: {
    async run(_input, _context, server) {
      TOOLS[`added_${Object.keys(TOOLS).length}`] = TOOLS.test_simple_text;
      await server.sendToolListChanged();
      return { content: [text("Changed")] };
    },
  },
  test_trigger_prompt_change: {
    async run(_input, _context, server) {
      PROMPTS[`added_${Object.keys(PROMPTS).length}`] = PROMPTS.test_simple_prompt;
      await server.sendPromptListChanged();
      return { content: [text("Changed")] };
    },
  },
  test_region_header: {
    inputSchema: object({ region: { ...string, "x-mcp-header": "Region" } }),
    ...giving(text("Some text")),
  },
  json_schema_2020_12_tool: {
    inputSchema: {
      $schema: "https://json-schema.org/draft/2020-12/schema",
      $defs: { address: { $anchor: "addressDef", ...object({ city: string }) } },
      ...object({ address: { $ref: "#/$defs/address" }, phone: string, email: string }),
      allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
      if: { required: ["address"] },
      // biome-ignore lint/suspicious/noThenProperty: a keyword of JSON Schema
      then: { required: ["phone"] },
      else: { required: ["email"] },
      additionalProperties: false,
    },
    ...giving(),
  },
  test_elicitation: asking({ user: { username: string, email: string } }),
  test_elicitation_sep1034_defaults: asking({
    user: {
      name: { ...string, default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { ...string, enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    },
  }),
  test_elicitation_sep1330_enums: asking({
    choices: {
      untitledSingle: { ...string, enum: ["one"] },
      titledSingle: { ...string, oneOf: titled },
      legacyEnum: { ...string, enum: ["one"], enumNames: ["One"] },
      untitledMulti: { type: "array", items: { ...string, enum: ["one"] } },
      titledMulti: { type: "array", items: { anyOf: titled } },
    },
  }),
  test_input_required_result_elicitation: asking({ user_name: { name: string } }),
  test_input_required_result_request_state: asking({ confirm: { ok: { type: "boolean" } } }),
  test_input_required_result_multi_round: asking({ step1: { name: string }, step2: { color: string } }),
  test_input_required_result_tampered_state: asking({ confirm: { ok: { type: "boolean" } } }),
};

const saying = (...blocks) => ({ messages: blocks.map((content) => ({ role: "user", content })) });
const taking = (...names) => ({ arguments: names.map((name) => ({ name, required: true })) });

const PROMPTS = {
  test_simple_prompt: { run: () => saying(text("Some text")) },
  test_prompt_with_arguments: {
    ...taking("arg1", "arg2"),
    run: ({ arg1, arg2 }) => saying(text(`${arg1} ${arg2}`)),
  },
  test_prompt_with_embedded_resource: {
    ...taking("resourceUri"),
    run: ({ resourceUri }) => saying(embedded(resourceUri)),
  },
  test_prompt_with_image: { run: () => saying(image) },
  test_input_required_result_prompt: asking({ user_context: { context: string } }, () =>
    saying(text("Some text")),
  ),
};

const RESOURCES = {
  "test://static-text": { mimeType: "text/plain", text: "Some text" },
  "test://static-binary": { mimeType: "image/png", blob: image.data },
};

function create() {
  const capabilities = {
    tools: { listChanged: true },
    prompts: { listChanged: true },
    resources: {},
    completions: {},
  };
  const server = new Server({ name: "conformance", version: "1.0.0" }, { capabilities });
  const listed = (all, more) =>
    Object.entries(all).map(([name, { run: _, ...rest }]) => ({ name, description: name, ...more, ...rest }));
  const running =
    (all) =>
    ({ params }, context) =>
      all[params.name].run(params.arguments, context, server);
  server.setRequestHandler("tools/list", () => ({ tools: listed(TOOLS, { inputSchema: object({}) }) }));
  server.setRequestHandler("tools/call", running(TOOLS));
  server.setRequestHandler("prompts/list", () => ({ prompts: listed(PROMPTS) }));
  server.setRequestHandler("prompts/get", running(PROMPTS));
  server.setRequestHandler("completion/complete", () => ({ completion: { values: ["paris"] } }));
  server.setRequestHandler("resources/list", () => ({
    resources: Object.keys(RESOURCES).map((uri) => ({ uri, name: uri, description: uri })),
  }));
  server.setRequestHandler("resources/templates/list", () => ({
    resourceTemplates: [{ name: "data", uriTemplate: "test://template/{id}/data" }],
  }));
  server.setRequestHandler("resources/read", ({ params: { uri } }) => {
    const content = uri.startsWith("test://template/") ? { text: `Data of ${uri}` } : RESOURCES[uri];
    if (!content) throw new ResourceNotFoundError(uri);
    return { contents: [{ uri, ...content }] };
  });
  return server;
}

// In the newest revision its questions have names, which the suite looks for.
if (process.argv[1] === import.meta.filename) serveStdio(create, { legacy: "reject" });
