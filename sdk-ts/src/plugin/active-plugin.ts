import { Code, messageOf, TenonError } from "../errors.js";
import type {
  PluginContext as ContextMessage,
  Execute,
  OnLoad,
  OnStatus,
  RunCommand,
} from "../gen/tenon/v1/plugin_pb.js";
import { parseObject, stringify, stringifyResult } from "../json.js";
import { lengthOfPayload } from "../payload.js";
import type { Connection } from "../services/connection.js";
import {
  CallContext,
  CommandContext,
  type Environment,
  PluginContext,
  type Runtime,
  ToolContext,
  type Tools,
  toEnvironment,
} from "./context.js";
import type { Health, PluginDefinition } from "./definition.js";
import type { OpenRequest } from "./request.js";
import type { Body, Sender } from "./sender.js";
import { type PreparedTool, prepareTools, toolId } from "./toolset.js";

/** A plugin from Activate on. Each method runs the author's code for one request, and gives the answer. */
export class ActivePlugin implements Runtime {
  readonly connection: Connection;
  environment: Environment;
  readonly #plugin: PluginDefinition;
  readonly #sender: Sender;
  readonly #context: PluginContext;
  #tools = new Map<string, PreparedTool>();
  #registered = false;
  #activation: Promise<unknown> | undefined;
  #deactivation: Promise<unknown> | undefined;

  constructor(plugin: PluginDefinition, connection: Connection, sender: Sender, context: ContextMessage) {
    this.connection = connection;
    this.environment = toEnvironment(context);
    this.#plugin = plugin;
    this.#sender = sender;
    this.#context = new PluginContext(this);
  }

  /** Answers the request itself, so that no change of tools can slip between the list and its sending. */
  async activate(request: OpenRequest): Promise<undefined> {
    this.setTools(this.#plugin.tools ?? {});
    this.#activation = (async () => this.#plugin.activate?.(this.#context))();
    await this.#activation;
    request.answer(this.#registration());
    this.#registered = true;
  }

  /** However often it is asked for, it runs once, and only after a successful activation. */
  async deactivate(): Promise<Body> {
    this.#deactivation ??= this.#whenActive(() => this.#plugin.deactivate?.(this.#context));
    await this.#deactivation;
    return this.#result("{}");
  }

  async changeContext(context: ContextMessage): Promise<void> {
    this.environment = toEnvironment(context);
    await this.#whenActive(() => this.#plugin.onContextChange?.(this.#context));
  }

  setTools(tools: Tools): void {
    this.#tools = prepareTools(tools, this.#context.pluginName);
    if (this.#registered && !this.#deactivation) this.#sender.send(0, this.#registration());
  }

  async execute(execute: Execute, request: OpenRequest): Promise<Body> {
    const id = toolId(execute, this.#context.pluginName);
    const tool = this.#tools.get(id);
    if (!tool) throw new TenonError(Code.NotFound, `The plugin no longer has the tool ${id}`);
    const context = new ToolContext(this, request, execute, tool.definition.readsWorkflowState);
    const output = await tool.run(execute, context);
    if (typeof output === "string") return this.#result(output);
    this.#checkSize(output.json, lengthOfPayload(output) - output.json.length);
    return { case: "result", value: output };
  }

  async runCommand(run: RunCommand, request: OpenRequest): Promise<Body> {
    const { commands = {} } = this.#plugin;
    const command = Object.hasOwn(commands, run.name) ? commands[run.name] : undefined;
    if (!command) throw new TenonError(Code.NotFound, `The plugin has no command ${run.name}`);
    const code = await command.run(run.args, new CommandContext(this, request, run));
    if (typeof code !== "number") return { case: "exitCode", value: 0 };
    if (Number.isInteger(code) && code >= 0 && code <= 255) return { case: "exitCode", value: code };
    throw new TenonError(Code.Internal, `The command returned ${code}; an exit code is from 0 to 255`);
  }

  async checkHealth(): Promise<Body> {
    const { healthy, message = "", detailsJson = "" } = await this.#health();
    this.#checkSize(detailsJson);
    const value = { healthy: Boolean(healthy), message: this.#checkSize(String(message)), detailsJson };
    return { case: "health", value };
  }

  async onStatus({ statusJson }: OnStatus): Promise<Body> {
    if (!this.#plugin.onStatus) return UNIMPLEMENTED;
    return this.#result(stringifyResult(await this.#plugin.onStatus(this.#context, parseObject(statusJson))));
  }

  async onLoad(load: OnLoad, request: OpenRequest): Promise<Body> {
    if (!this.#plugin.onLoad) return UNIMPLEMENTED;
    const context = new CallContext(this, request, "onLoad", load.context);
    return this.#result(stringifyResult(await this.#plugin.onLoad(context, parseObject(load.loadJson))));
  }

  async #health(): Promise<Health & { detailsJson?: string }> {
    try {
      const health = (await this.#plugin.health?.(this.#context)) ?? true;
      if (typeof health === "boolean") return { healthy: health };
      const { healthy, message, details } = health;
      return { healthy, message, detailsJson: details ? stringify(details) : "" };
    } catch (error) {
      this.#context.log.error("health:", error);
      return { healthy: false, message: messageOf(error) };
    }
  }

  /** A failed activation was reported when it happened. */
  async #whenActive(hook: () => unknown): Promise<unknown> {
    return this.#activation?.then(hook, () => {});
  }

  #registration(): Body {
    const { commands = {}, maxConcurrency } = this.#plugin;
    return {
      case: "registration",
      value: {
        tools: Array.from(this.#tools.values(), (tool) => tool.definition),
        commands: Object.entries(commands).map(([name, { summary }]) => ({ name, summary })),
        maxConcurrency,
      },
    };
  }

  #result(json: string): Body {
    return { case: "resultJson", value: this.#checkSize(json) };
  }

  /** The broker enforces its limit, but a message of over twice that could end the stream instead. */
  #checkSize(text: string, otherBytes = 0): string {
    const limit = this.environment.message.maxPayloadBytes;
    if (text.length * 3 + otherBytes <= limit * 2) return text;
    const bytes = Buffer.byteLength(text) + otherBytes;
    if (bytes <= limit * 2) return text;
    const message = `The output has ${bytes} bytes; limits.max_payload_bytes allows ${limit}`;
    throw new TenonError(Code.ResourceExhausted, message);
  }
}

export const UNIMPLEMENTED: Body = {
  case: "failure",
  value: { code: Code.Unimplemented, message: "The plugin does not implement this request" },
};
