import { tooLarge } from "../../base/errors.js";
import { stringifyExact } from "../../base/json/exact.js";
import type { JsonObject } from "../../base/json/values.js";
import { objectOf } from "../../base/schemas/walk.js";
import { spend } from "../../base/step-budget.js";
import { allowanceForTools, type Side, type ToolSchemas } from "../../base/typed/mapping.js";
import { SchemaReader } from "../../base/typed/schema-reader.js";
import { VERSION } from "../../base/version.js";
import type { Task } from "../../base/workers/task.js";

const STEPS_PER_TOOL = 2000;
/** These have a meaning only in a document of their own, and here all schemas share one. */
const DOCUMENT_KEYWORDS = ["$anchor", "$dynamicAnchor", "$dynamicRef", "$recursiveRef"];

const text = (description: string): JsonObject => ({ type: "string", description });
const json = (schema: string): JsonObject => ({ "application/json": { schema: { $ref: schemaAt(schema) } } });
const header = (name: string, description: string, schema: JsonObject = { type: "string" }): JsonObject => ({
  name,
  in: "header",
  description,
  schema,
});

const PARAMETERS = {
  stack: header("tenon-stack", "The stack to work on. By default it is the active one."),
  timeout: header("tenon-timeout-ms", "The tool's own timeout applies too.", { type: "integer", minimum: 1 }),
  thinkingMode: header("tenon-thinking-mode", "Passed to the tool."),
};

const FAILURE = {
  type: "object",
  required: ["code", "message", "violations", "details_json", "reason", "may_have_run"],
  properties: {
    code: { type: "integer", description: "A gRPC status code." },
    message: { type: "string" },
    violations: {
      type: "array",
      items: {
        type: "object",
        required: ["path", "message"],
        properties: { path: text("A JSON Pointer into the input or output."), message: { type: "string" } },
      },
    },
    details_json: text("JSON text with more about the failure, or empty."),
    reason: text("A stable name for the cause, such as INVALID_INPUT."),
    may_have_run: { type: "boolean", description: "False means that a retry is safe." },
  },
};

/** Gives the OpenAPI 3.1 document of POST /tools/ID for these tools. */
export const DESCRIBE_API: Task<readonly ToolSchemas[], string> = {
  at: ["api/http/openapi", "DESCRIBE_API"],
  run(tools) {
    const paths: JsonObject = {};
    const schemas: JsonObject = { Failure: FAILURE };
    for (const tool of tools) {
      spend(STEPS_PER_TOOL);
      paths[`/tools/${tool.id}`] = { post: operationOf(tool) };
      schemas[`${tool.id}.input`] = componentOf(tool.inputSchemaJson, tool.id, "input");
      schemas[`${tool.id}.output`] = componentOf(tool.outputSchemaJson, tool.id, "output");
    }
    return stringifyExact({
      openapi: "3.1.0",
      info: { title: "Tenon tools", description: "The tools that this token may call.", version: VERSION },
      servers: [{ url: "/" }],
      security: [{ token: [] }],
      paths,
      components: {
        schemas,
        parameters: PARAMETERS,
        responses: { Failure: { description: "The call was refused, or failed.", content: json("Failure") } },
        securitySchemes: {
          token: { type: "http", scheme: "bearer", description: "From `tenon token create`." },
        },
      },
    });
  },
  allowance: allowanceForTools,
  overLimit(limit) {
    throw tooLarge(`The tools could not be described within ${limit}. Use a token for fewer of them`);
  },
};

function operationOf({ id, description }: ToolSchemas): JsonObject {
  return {
    operationId: id,
    summary: id,
    ...(description && { description }),
    tags: [id.slice(0, id.indexOf("."))],
    parameters: Object.keys(PARAMETERS).map((name) => ({ $ref: `#/components/parameters/${name}` })),
    requestBody: { required: true, content: json(`${id}.input`) },
    responses: {
      200: { description: "The tool's output.", content: json(`${id}.output`) },
      default: { $ref: "#/components/responses/Failure" },
    },
  };
}

/** The schema in 2020-12, with each `$ref` a pointer from the root of the document. */
function componentOf(schemaJson: string, toolId: string, side: Side): JsonObject {
  const reader = SchemaReader.of(schemaJson);
  if (!reader) return { type: "object" };
  const { root, references } = reader;
  for (const schema of references.schemas) {
    if (references.targetOf(schema) === undefined) delete schema.$ref;
    for (const keyword of DOCUMENT_KEYWORDS) delete schema[keyword];
  }
  references.relink(root, root);
  for (const schema of references.schemas) {
    if (typeof schema.$ref === "string") schema.$ref = schemaAt(`${toolId}.${side}`) + schema.$ref.slice(1);
  }
  // Any output may have content blocks, whatever its schema says of other properties.
  if (side === "output" && "additionalProperties" in root)
    root.properties = { _content: { description: "MCP content blocks." }, ...objectOf(root.properties) };
  return { type: "object", ...root };
}

function schemaAt(name: string): string {
  return `#/components/schemas/${name}`;
}
