import { setImmediate as nextTurn } from "node:timers/promises";
import { equals } from "@bufbuild/protobuf";
import { type Payload, type Progress, type ToolDefinition, ToolDefinitionSchema } from "#gen/tools";
import { messageOf } from "#sdk/errors";
import type { SlotPool } from "../base/deadlock.js";
import type { Json } from "../base/json/binary.js";
import { scanJson } from "../base/json/scan.js";
import { isObject } from "../base/json/values.js";
import { MCP_METHODS } from "../base/mounts/methods.js";
import { type Schema, VALIDATE_SCHEMA } from "../base/schemas/schema.js";
import type { ToolSchemas } from "../base/typed/mapping.js";
import type { WorkerPool } from "../base/workers/pool.js";
import type { RunTask } from "../base/workers/task.js";
import { checkExamples } from "./examples.js";
import type { OpenCall } from "./open-call.js";

/** Whatever has tools: a plugin, as a rule. */
export interface ToolProvider {
  readonly name: string;
  readonly origin: "builtin" | "user";
  /** The principal whose trust decides whether it gets calls. */
  readonly principalId: string;
  /** Ends the execution's call, now or later. */
  execute(execution: Execution): void;
  /** Is told of a secret that a call is about to bring it, to keep that out of its log and its errors. */
  mask?(secret: string): void;
  /** Masks its secrets in a text, whose end may have been cut off. */
  redact?(text: string, isCut: boolean): string;
  /** Absent if it takes any number of calls at once. */
  readonly slots?: SlotPool;
}

export interface Tool {
  readonly id: string;
  readonly provider: ToolProvider;
  /** Its namespace, category and min_trust are filled in. */
  readonly definition: ToolDefinition;
  /** The namespace as the provider registered it, which may be empty. */
  readonly registeredNamespace: string;
  readonly input: Schema;
  readonly output: Schema;
}

/** A call that has passed every check, on its way to a provider. */
export interface Execution {
  readonly call: OpenCall;
  readonly tool: Tool;
  readonly input: Json;
  /** Its caller has a use for binary values. */
  readonly acceptsBinary: boolean;
  /** Backpressure slows its sender, so it may wait however long the queue is. */
  readonly isFlowControlled: boolean;
  /** Ask after any wait. True means that the tool changed meanwhile, and the call was dispatched afresh. */
  rerouted(): boolean;
  progress(progress: Progress): void;
  succeed(output: string | Payload, secrets?: Secrets): void;
}

/** What to leave out of an error that quotes an output. */
export interface Secrets {
  readonly masked: readonly string[];
}

export interface CompiledTools {
  readonly tools: readonly Tool[];
  /** Why each of the others was left out. */
  readonly warnings: readonly string[];
}

interface CompileOptions {
  readonly previous: readonly Tool[];
  readonly minTrust: number | undefined;
  readonly workers: WorkerPool;
}

const NAMESPACE = /^[A-Za-z0-9_-]{1,64}$/;
const NAME = /^[A-Za-z0-9_.-]{1,128}$/;
/** It is parsed on the event loop. */
const MAX_MCP_JSON_LENGTH = 512 * 1024;
const MAX_MCP_JSON_DEPTH = 32;
export const RESERVED_NAMESPACES = ["workflow", "tenon"];
/** Compiling thousands of schemas takes seconds, and other callers go on meanwhile. */
const MAX_TURN_MS = 10;

export function schemasOf({ id, definition }: Tool): ToolSchemas {
  const { description, inputSchemaJson, outputSchemaJson } = definition;
  return { id, description, inputSchemaJson, outputSchemaJson };
}

/** Checks and compiles each definition apart from the others. Unchanged `previous` tools are kept. */
export async function compileTools(
  provider: ToolProvider,
  definitions: readonly ToolDefinition[],
  { previous, minTrust, workers }: CompileOptions,
): Promise<CompiledTools> {
  const run = workers.for(provider.principalId);
  const known = new Map(previous.map((tool) => [tool.id, tool]));
  const tools = new Map<string, Tool>();
  const warnings: string[] = [];
  let turnEnds = performance.now() + MAX_TURN_MS;
  for (const given of definitions) {
    const namespace = given.namespace || provider.name;
    const id = `${namespace}.${given.name}`;
    const definition = { ...given, namespace, category: given.category || namespace };
    if (minTrust !== undefined) definition.minTrust = Math.max(minTrust, given.minTrust ?? 0);
    try {
      if (tools.has(id)) throw new Error("it was registered twice, and the first is used");
      const old = known.get(id);
      const same =
        old?.registeredNamespace === given.namespace &&
        equals(ToolDefinitionSchema, old.definition, definition);
      if (same) tools.set(id, old);
      else {
        const tool = {
          id,
          provider,
          registeredNamespace: given.namespace,
          ...(await compile(definition, run)),
        };
        const examples = await checkExamples(tool, given.examplesJson, run);
        definition.examplesJson = examples.examplesJson;
        warnings.push(...examples.warnings);
        tools.set(id, tool);
      }
    } catch (error) {
      warnings.push(`Tool ${id.slice(0, 200)} was left out: ${messageOf(error)}`);
    }
    if (performance.now() > turnEnds) {
      await nextTurn();
      turnEnds = performance.now() + MAX_TURN_MS;
    }
  }
  return { tools: [...tools.values()], warnings };
}

async function compile(
  definition: ToolDefinition,
  run: RunTask,
): Promise<Pick<Tool, "definition" | "input" | "output">> {
  const { namespace, name, minTrust = 0, timeoutMs } = definition;
  if (!NAMESPACE.test(namespace)) throw new Error("a namespace is 1 to 64 of A-Z, a-z, 0-9, _ and -");
  if (RESERVED_NAMESPACES.includes(namespace)) throw new Error(`the namespace ${namespace} is reserved`);
  if (!NAME.test(name) && !MCP_METHODS.includes(name))
    throw new Error("a name is 1 to 128 of A-Z, a-z, 0-9, _, . and -");
  if (!(minTrust >= 0 && minTrust <= 1)) throw new Error("min_trust must be from 0 to 1");
  if (timeoutMs === 0) throw new Error("timeout_ms must be above 0, or absent");
  checkMcpJson(definition.mcpJson);
  return {
    definition,
    input: await compileSide("input", { json: definition.inputSchemaJson }, run),
    output: await compileSide("output", { json: definition.outputSchemaJson }, run),
  };
}

function checkMcpJson(json: string): void {
  if (!json) return;
  if (
    json.length > MAX_MCP_JSON_LENGTH ||
    scanJson(json).depth > MAX_MCP_JSON_DEPTH ||
    !isObject(JSON.parse(json))
  )
    throw new Error(
      `mcp_json is an object of at most ${MAX_MCP_JSON_LENGTH} characters and ${MAX_MCP_JSON_DEPTH} levels`,
    );
}

async function compileSide(side: string, schema: Schema, run: RunTask): Promise<Schema> {
  try {
    await run(VALIDATE_SCHEMA, schema);
    return schema;
  } catch (error) {
    throw new Error(`its ${side} schema cannot be used: ${messageOf(error)}`);
  }
}
