import { create, toBinary } from "@bufbuild/protobuf";
import { messageOf } from "../errors.js";
import type { Execute } from "../gen/tenon/v1/plugin_pb.js";
import { type Payload, type ToolDefinition, ToolDefinitionSchema } from "../gen/tenon/v1/tools_pb.js";
import { RawJson, stringify } from "../json.js";
import { encodeOutput } from "../payload.js";
import { decodeInput, mentionsBinary } from "./binary.js";
import type { Tool, ToolContext, Tools } from "./context.js";
import { createLogger } from "./log.js";
import {
  allowsNonObjects,
  keepingContent,
  parserOf,
  type Schema,
  toJsonSchema,
  wrapSchema,
} from "./schema.js";

export interface PreparedTool {
  readonly definition: ToolDefinition;
  /** Gives the output, as JSON text unless it has binary values that the caller accepts. */
  run(execute: Execute, context: ToolContext): Promise<string | Payload>;
}

/** The tools by id. One that cannot be described to the broker is logged and left out. */
export function prepareTools(tools: Tools, pluginName: string): Map<string, PreparedTool> {
  const prepared = new Map<string, PreparedTool>();
  for (const [key, tool] of Object.entries(tools)) {
    try {
      const ready = prepare(key, tool);
      const id = toolId(ready.definition, pluginName);
      if (prepared.has(id)) throw new Error(`another tool has the id ${id}`);
      prepared.set(id, ready);
    } catch (error) {
      createLogger().error("The tool %s is left out: %s", key, messageOf(error));
    }
  }
  return prepared;
}

export function toolId({ namespace, name }: { namespace: string; name: string }, pluginName: string): string {
  return `${namespace || pluginName}.${name}`;
}

function prepare(key: string, tool: Tool): PreparedTool {
  if (typeof tool?.run !== "function") throw new Error("it has no run function; make it with tool({ run })");
  const { input, output } = tool as { input?: Schema; output?: Schema };
  const inputSchema = input && toJsonSchema(input, "input");
  const outputSchema = output && toJsonSchema(output, "output");
  // Such a tool's results are all wrapped, so that they have one shape.
  const wraps = outputSchema !== undefined && allowsNonObjects(outputSchema);
  const definition = create(ToolDefinitionSchema, {
    ...tool,
    name: tool.name ?? key,
    inputSchemaJson: inputSchema && stringify(inputSchema),
    outputSchemaJson: outputSchema && stringify(wraps ? wrapSchema(outputSchema) : outputSchema),
    examplesJson: tool.examples?.map((example) => stringify(example, "input")),
  });
  // A value that its field cannot hold throws here, not later with the whole registration.
  toBinary(ToolDefinitionSchema, definition);

  const parseInput = parserOf(input, "input");
  const parseOutput = keepingContent(parserOf(output, "output"), outputSchema);
  const withBytes = mentionsBinary(inputSchema) ? inputSchema : undefined;
  return {
    definition,
    async run({ inputJson, input, acceptsBinary }, context) {
      const given = decodeInput(withBytes, input?.json ?? inputJson, input?.binaryValues);
      let result = await tool.run(parseInput ? await parseInput(given) : given, context);
      if (parseOutput && !(result instanceof RawJson)) result = await parseOutput(result);
      return encodeOutput(result, wraps, acceptsBinary);
    },
  };
}
