import { createHash } from "node:crypto";
import type { Tool as McpTool } from "@modelcontextprotocol/client";
import { isInteger, isSafeNumber, parse } from "lossless-json";
import { Code, TenonError, type Tool, type ToolContext } from "tenon-sdk";
import type { Connection, Request } from "./connection.js";
import { failureOf } from "./failures.js";
import { outputOf } from "./results.js";
import type { JsonObject } from "./transport.js";

/** What a schema with no label means in MCP. To the broker it would mean draft 7. */
const MCP_DIALECT = "https://json-schema.org/draft/2020-12/schema";
const MAX_NAME_LENGTH = 128;
const HASH_LENGTH = 8;
/** An icon may be a whole image, and the broker would refuse the tool for a large one. */
const MAX_EXTRAS_LENGTH = 64 * 1024;

/** The SDK passes on any field of a ToolDefinition. */
export interface MountedTool extends Tool {
  readonly mcpJson: string;
}

export function adaptTool(connection: Connection, tool: McpTool): MountedTool {
  const { name, title, description, annotations, icons, _meta, inputSchema, outputSchema } = tool;
  const wraps = outputSchema !== undefined && outputSchema.type !== "object";
  const extras = JSON.stringify({ annotations, icons, _meta });
  return {
    name: nameOf(name),
    title: title ?? annotations?.title,
    description,
    readOnly: annotations?.readOnlyHint,
    idempotent: annotations?.idempotentHint,
    destructive: annotations?.destructiveHint,
    mcpJson:
      extras === "{}" ? "" : extras.length > MAX_EXTRAS_LENGTH ? JSON.stringify({ annotations }) : extras,
    input: labelled(inputSchema),
    output: outputSchema && labelled(wraps ? asResult(outputSchema) : outputSchema),
    async run(input: JsonObject, call: ToolContext) {
      refuseRounding(call.inputJson);
      const request = { method: "tools/call", params: { arguments: input }, tool: { name, inputSchema } };
      return outputOf(await forward(connection, request, call), { wraps });
    },
  };
}

/** Gives the server's result, or fails as a tool does. */
export function forward(connection: Connection, request: Request, call: ToolContext): Promise<JsonObject> {
  const { signal } = call;
  return connection
    .call(request, call)
    .catch((error: unknown) => Promise.reject(signal.aborted ? signal.reason : failureOf(error)));
}

/** The server judges its own formats and patterns: to Python, `\w` takes any letter, and a time needs no zone. */
function labelled(schema: object): object {
  const checksText = /"(format|pattern|patternProperties)":/.test(JSON.stringify(schema));
  return { $schema: MCP_DIALECT, ...schema, ...(checksText && { "x-tenon-skip-text-checks": true }) };
}

/** A name that has to change gets a hash of the original, so that it does not depend on the other tools. */
function nameOf(original: string): string {
  const plain = original.replace(/[^\w.-]+/g, "_");
  if (plain === original && plain.length > 0 && plain.length <= MAX_NAME_LENGTH) return plain;
  const hash = createHash("sha256").update(original).digest("hex").slice(0, HASH_LENGTH);
  return `${plain.slice(0, MAX_NAME_LENGTH - HASH_LENGTH - 1)}_${hash}`;
}

/** An output is an object, so any other value goes under `result`. The $id keeps its $refs pointing within it. */
function asResult({ $schema = MCP_DIALECT, ...schema }: Record<string, unknown>): object {
  const result = { $id: "urn:tenon:result", ...schema };
  return { $schema, type: "object", properties: { result }, required: ["result"] };
}

/** The MCP client writes numbers as doubles, and a rounded id would name some other thing. */
function refuseRounding(inputJson: string): void {
  if (!/\d{16}/.test(inputJson)) return;
  parse(inputJson, null, (digits) => {
    if (!isInteger(digits) || isSafeNumber(digits)) return 0;
    throw new TenonError(Code.InvalidArgument, `${digits} would be rounded on its way to the MCP server`);
  });
}
