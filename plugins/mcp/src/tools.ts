import { createHash } from "node:crypto";
import type { Client, Tool as McpTool } from "@modelcontextprotocol/client";
import { isInteger, isSafeNumber, parse } from "lossless-json";
import { Code, TenonError, type Tool, type ToolContext } from "tenon-sdk";
import { NO_TIMEOUT } from "./connect.js";
import { failureOf, outputOf } from "./results.js";

/** What a schema with no label means in MCP. To the broker it would mean draft 7. */
const MCP_DIALECT = "https://json-schema.org/draft/2020-12/schema";
const MAX_NAME_LENGTH = 128;
const HASH_LENGTH = 8;

export function adaptTool(client: Client, tool: McpTool): Tool {
  const { name, title, description, annotations, inputSchema, outputSchema } = tool;
  const wraps = outputSchema !== undefined && outputSchema.type !== "object";
  return {
    name: nameOf(name),
    title: title ?? annotations?.title,
    description,
    readOnly: annotations?.readOnlyHint,
    idempotent: annotations?.idempotentHint,
    destructive: annotations?.destructiveHint,
    input: { $schema: MCP_DIALECT, ...inputSchema },
    output: outputSchema && { $schema: MCP_DIALECT, ...(wraps ? asResult(outputSchema) : outputSchema) },
    async run(input: Record<string, unknown>, { inputJson, signal, progress, traceparent }: ToolContext) {
      refuseRounding(inputJson);
      const result = await client
        .callTool(
          { name, arguments: input, ...(traceparent && { _meta: { traceparent } }) },
          { ...NO_TIMEOUT, signal, onprogress: (step) => progress(step.progress, step.total, step.message) },
        )
        .catch((error: unknown) => Promise.reject(signal.aborted ? signal.reason : failureOf(error)));
      return outputOf(result, { wraps });
    },
  };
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
