// Reads all that a server lists. An odd item costs at most itself, and a list that fails costs no other.
import { isSpecType, ProtocolError, ProtocolErrorCode, type Tool } from "@modelcontextprotocol/client";
import { NO_TIMEOUT } from "./connect.js";
import type { Connection } from "./connection.js";
import { explain } from "./failures.js";
import { isObject, type JsonObject, withoutNulls } from "./transport.js";

/** A list is absent if the server has no such capability. */
export interface Catalog {
  readonly tools: readonly Tool[];
  readonly resources: readonly JsonObject[] | undefined;
  readonly resourceTemplates: readonly JsonObject[] | undefined;
  readonly prompts: readonly JsonObject[] | undefined;
  readonly completes: boolean;
  readonly instructions: string | undefined;
  /** Whether it has resources or prompts that may change without a word. */
  readonly changesSilently: boolean;
  readonly warnings: readonly string[];
}

interface List {
  readonly method: string;
  readonly key: "resources" | "resourceTemplates" | "prompts";
  readonly noun: string;
  readonly required: readonly string[];
  isValid(item: unknown): boolean;
}

const RESOURCES: List = {
  ...{ method: "resources/list", key: "resources", noun: "resource" },
  ...{ required: ["uri", "name"], isValid: isSpecType.Resource },
};
const TEMPLATES: List = {
  ...{ method: "resources/templates/list", key: "resourceTemplates", noun: "resource template" },
  ...{ required: ["uriTemplate", "name"], isValid: isSpecType.ResourceTemplate },
};
const PROMPTS: List = {
  ...{ method: "prompts/list", key: "prompts", noun: "prompt" },
  ...{ required: ["name"], isValid: isSpecType.Prompt },
};

const MAX_PAGES = 10_000;
/** The broker takes 1,000 items of a list, and 512 KiB for a method. */
const MAX_LISTED = 1000;
const MAX_LIST_LENGTH = 250 * 1024;
const MAX_INSTRUCTIONS_LENGTH = 64 * 1024;
/** The tools wait for the other lists. */
const LIST_TIMEOUT_MS = 10_000;
const ANY_OBJECT = { type: "object" };

/** A list other than the tools that cannot be read stays as it was in `previous`. */
export async function readCatalog(connection: Connection, previous: Catalog | undefined): Promise<Catalog> {
  const { capabilities, instructions } = await connection.describe();
  const warnings: string[] = [];
  const read = (list: List): Promise<readonly JsonObject[]> =>
    readList(connection, list, warnings).catch((error: unknown) => {
      const isUnknown = error instanceof ProtocolError && error.code === ProtocolErrorCode.MethodNotFound;
      if (!isUnknown) warnings.push(`The ${list.noun}s could not be listed: ${explain(error)}`);
      return previous?.[list.key] ?? [];
    });
  const [tools, resources, resourceTemplates, prompts] = await Promise.all([
    capabilities.tools ? readTools(connection, warnings) : [],
    capabilities.resources ? read(RESOURCES) : undefined,
    capabilities.resources ? read(TEMPLATES) : undefined,
    capabilities.prompts ? read(PROMPTS) : undefined,
  ]);
  return {
    ...{ tools, resources, resourceTemplates, prompts, warnings },
    completes: Boolean(capabilities.completions),
    instructions: instructions?.slice(0, MAX_INSTRUCTIONS_LENGTH),
    changesSilently: [capabilities.resources, capabilities.prompts].some(
      (it) => isObject(it) && !it.listChanged,
    ),
  };
}

async function readTools(connection: Connection, warnings: string[]): Promise<Tool[]> {
  const tools: Tool[] = [];
  for await (const given of items(connection, "tools/list", "tools", NO_TIMEOUT.timeout)) {
    const { inputSchema = {}, outputSchema, ...rest } = given;
    const tool = validPart({ ...rest, inputSchema: ANY_OBJECT }, ["name", "inputSchema"], isSpecType.Tool);
    const types = isObject(inputSchema) ? [inputSchema.type ?? "object"].flat() : [];
    if (!tool) warnings.push("A tool is left out: it has no name");
    else if (!types.includes("object"))
      warnings.push(`The tool ${tool.name} is left out: its input is no object`);
    else if (Object(tool.execution).taskSupport === "required")
      warnings.push(`The tool ${tool.name} is left out: it runs only as an MCP task`);
    else {
      const schemas = {
        inputSchema: { ...Object(inputSchema), ...ANY_OBJECT },
        ...(isObject(outputSchema) && { outputSchema }),
      };
      tools.push({ ...tool, ...schemas } as Tool);
    }
  }
  return tools;
}

async function readList(connection: Connection, list: List, warnings: string[]): Promise<JsonObject[]> {
  const { method, key, noun, required, isValid } = list;
  const listed: JsonObject[] = [];
  let length = 0;
  for await (const given of items(connection, method, key, LIST_TIMEOUT_MS)) {
    const item = validPart({ name: given.uri ?? given.uriTemplate, ...given }, required, isValid);
    length += JSON.stringify(given).length;
    if (listed.length === MAX_LISTED || length > MAX_LIST_LENGTH) {
      warnings.push(`Only the first ${listed.length} ${noun}s are listed. The others can still be asked for`);
      break;
    }
    if (item) listed.push(item);
    else warnings.push(`A ${noun} is left out: it has no ${required[0]}`);
  }
  return listed;
}

/** `timeoutMs` is for all the pages together. */
async function* items(
  connection: Connection,
  method: string,
  key: string,
  timeoutMs: number,
): AsyncGenerator<JsonObject> {
  const deadlineMs = Date.now() + timeoutMs;
  const cursors = new Set<unknown>();
  let params: JsonObject | undefined;
  while (cursors.size < MAX_PAGES) {
    const { [key]: page, nextCursor: cursor } = await connection.list(
      { method, params },
      Math.max(1, deadlineMs - Date.now()),
    );
    if (Array.isArray(page)) yield* page.map((item) => Object(withoutNulls(item)));
    // Some servers end with an empty cursor, and some with the one that they were given.
    if (cursor === undefined || cursor === null || cursor === "" || cursors.has(cursor)) return;
    cursors.add(cursor);
    params = { cursor };
  }
  throw new Error(`${method} has over ${MAX_PAGES} pages`);
}

/** The item without the keys that MCP would refuse, or nothing if it needs one of those. */
function validPart(
  item: JsonObject,
  required: readonly string[],
  isValid: (item: unknown) => boolean,
): JsonObject | undefined {
  if (isValid(item)) return item;
  const core = Object.fromEntries(required.map((key) => [key, item[key]]));
  if (!isValid(core)) return undefined;
  const fits = (key: string, value: unknown): boolean => isValid({ ...core, [key]: value });
  const entries = Object.entries(item).map(([key, value]): [string, unknown] => {
    // One odd annotation must not take `destructiveHint` with it.
    if (key !== "annotations" || !isObject(value)) return [key, value];
    return [
      key,
      Object.fromEntries(Object.entries(value).filter(([name, hint]) => fits(key, { [name]: hint }))),
    ];
  });
  return Object.fromEntries(entries.filter(([key, value]) => fits(key, value)));
}
