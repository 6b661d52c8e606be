import type { JsonObject, RawJson } from "../json.js";
import type {
  CallContext,
  CommandContext,
  PluginContext,
  Tool,
  ToolContext,
  Tools,
  ToolTraits,
} from "./context.js";
import type { InputOf, OutputOf, Schema } from "./schema.js";

type Awaitable<Value> = Value | Promise<Value>;

interface ToolDefinition<Input, Output> extends ToolTraits {
  /** By default, any object. */
  readonly input?: Input;
  /** By default, anything. */
  readonly output?: Output;
  /** A result that is not an object reaches the caller as `{"result": …}`. */
  run(input: NoInfer<InputOf<Input>>, context: ToolContext): Awaitable<NoInfer<OutputOf<Output>> | RawJson>;
}

/** Declares a tool, and gives its handler the types of its schemas. */
export function tool<
  const Input extends Schema | undefined = undefined,
  const Output extends Schema | undefined = undefined,
>(definition: ToolDefinition<Input, Output>): Tool;
export function tool(definition: Tool): Tool {
  return definition;
}

/** A subcommand of `tenon`. */
export interface Command {
  readonly summary?: string;
  /** `args` is what followed the command's name, unparsed. A number returned is the exit code. */
  run(args: string[], context: CommandContext): unknown;
}

export interface Health {
  readonly healthy: boolean;
  readonly message?: string;
  readonly details?: object;
}

export interface PluginDefinition {
  readonly name: string;
  /** A semantic version. */
  readonly version: string;
  readonly description?: string;
  readonly capabilities?: readonly string[];
  /** How many calls it takes at once. By default, the broker's limit. */
  readonly maxConcurrency?: number;
  readonly tools?: Tools;
  readonly commands?: Readonly<Record<string, Command>>;
  /** Runs once, before anything else. If it throws, the plugin fails to start. */
  activate?(context: PluginContext): unknown;
  /** Runs once, last, if `activate` succeeded, even when the broker has died. Save state here. */
  deactivate?(context: PluginContext): unknown;
  /** Throwing means unhealthy. */
  health?(context: PluginContext): Awaitable<Health | boolean>;
  /** What the plugin adds to `tenon status`. `status` is the broker's own. */
  onStatus?(context: PluginContext, status: JsonObject): Awaitable<object>;
  /** What the plugin adds to working memory. `load` is the broker's own. */
  onLoad?(context: CallContext, load: JsonObject): Awaitable<object>;
  /** Runs after the active stack, the config or a secret has changed. */
  onContextChange?(context: PluginContext): unknown;
}
