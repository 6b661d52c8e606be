import { create, toBinary } from "@bufbuild/protobuf";
import { messageOf } from "../errors.js";
import { type ToolDefinition, ToolDefinitionSchema } from "../gen/tenon/v1/tools_pb.js";
import { parseObject, RawJson, stringify, stringifyResult, wrapResult } from "../json.js";
import { toJsonForm } from "../json-form.js";
import { decodeBinary, mentionsBinary } from "./binary.js";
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
  /** Gives the output as JSON text. */
  run(context: ToolContext): Promise<string>;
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
  const takesBytes = mentionsBinary(inputSchema);
  const givesBytes = mentionsBinary(outputSchema);
  return {
    definition,
    async run(context) {
      const given = parseObject(context.inputJson);
      if (takesBytes) decodeBinary(inputSchema, given);
      let result = await tool.run(parseInput ? await parseInput(given) : given, context);
      if (!(result instanceof RawJson)) {
        if (parseOutput) result = await parseOutput(result);
        if (givesBytes) result = toJsonForm(result, "output");
      }
      return wraps ? wrapResult(stringify(result)) : stringifyResult(result);
    },
  };
}
