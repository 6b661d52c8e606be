// What a server has besides tools, as the tools that the broker knows by the names of MCP's methods.
import type { Tool, ToolContext } from "tenon-sdk";
import type { Catalog } from "./catalog.js";
import type { Connection } from "./connection.js";
import { blockOf } from "./results.js";
import { forward, type MountedTool } from "./tools.js";
import { isObject, type JsonObject, withoutNulls } from "./transport.js";

const TEXT = { type: "string" };
const OBJECT = { type: "object" };
/** The most that MCP allows. */
const MAX_COMPLETIONS = 100;

export function adaptMethods(connection: Connection, catalog: Catalog): Record<string, Tool> {
  const { resources, resourceTemplates, prompts, completes, instructions } = catalog;
  const traits = { readOnly: true, idempotent: true };
  const methods: Record<string, MountedTool> = {};
  const add = (
    method: string,
    { description, input, listed = {} }: { description: string; input: object; listed?: object },
    outputOf: (result: JsonObject) => object,
  ): void => {
    methods[method] = {
      ...{ ...traits, description, mcpJson: JSON.stringify(listed) },
      input: { ...OBJECT, ...input, additionalProperties: false },
      run: async (params: JsonObject, call: ToolContext) =>
        outputOf(withoutNulls(await forward(connection, { method, params }, call)) as JsonObject),
    };
  };
  if (resources) {
    const input = { properties: { uri: TEXT }, required: ["uri"] };
    const listed = { resources, resourceTemplates };
    add("resources/read", { description: "Read a resource", input, listed }, ({ contents = [] }) => ({
      contents,
    }));
  }
  if (prompts) {
    const values = { ...OBJECT, additionalProperties: TEXT };
    const input = { properties: { name: TEXT, arguments: values }, required: ["name"] };
    add(
      "prompts/get",
      { description: "Fill in a prompt", input, listed: { prompts } },
      ({ description, messages }) => ({
        description,
        messages: listOf(messages)
          .filter(isObject)
          // MCP knows no other role, and servers write "system" all the same.
          .map(({ role, content }) => ({
            role: role === "assistant" ? role : "user",
            content: blockOf(content),
          })),
      }),
    );
  }
  if (completes) {
    const input = {
      properties: { ref: OBJECT, argument: OBJECT, context: OBJECT },
      required: ["ref", "argument"],
    };
    add("completion/complete", { description: "Suggest values for an argument", input }, ({ completion }) => {
      const values = listOf(Object(completion).values).map(String);
      const more = values.length > MAX_COMPLETIONS && { hasMore: true };
      return { completion: { ...Object(completion), ...more, values: values.slice(0, MAX_COMPLETIONS) } };
    });
  }
  if (instructions) {
    methods["server/instructions"] = {
      ...{
        ...traits,
        description: "Say how the server is to be used",
        mcpJson: JSON.stringify({ instructions }),
      },
      run: () => ({ instructions }),
    };
  }
  return methods;
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
