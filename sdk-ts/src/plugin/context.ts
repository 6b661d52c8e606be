import { create } from "@bufbuild/protobuf";
import { Code, TenonError } from "../errors.js";
import type { PluginContext as ContextMessage, Execute, RunCommand } from "../gen/tenon/v1/plugin_pb.js";
import {
  ServiceKind,
  type ToolExecutionContext,
  ToolExecutionContextSchema,
} from "../gen/tenon/v1/tools_pb.js";
import { type JsonObject, parseObject } from "../json.js";
import { inlinePayload } from "../payload.js";
import type { Connection } from "../services/connection.js";
import type { Llm } from "../services/llm.js";
import { Services } from "../services/services.js";
import { createLogger, type Logger } from "./log.js";
import type { OpenRequest } from "./request.js";

/** A tool as `tool()` returns it, with its types forgotten. */
export interface Tool extends ToolTraits {
  readonly input?: object;
  readonly output?: object;
  run(input: unknown, context: ToolContext): unknown;
}

/** All that describes a tool, apart from its schemas. */
export interface ToolTraits {
  /** By default, its key in `tools`. The tool's id is `<namespace>.<name>`. */
  readonly name?: string;
  /** By default, the plugin's name. */
  readonly namespace?: string;
  /** For people to read, such as "Text Summarizer". */
  readonly title?: string;
  readonly description?: string;
  /** By default, the namespace. */
  readonly category?: string;
  readonly readOnly?: boolean;
  /** Running it twice does no more than running it once. */
  readonly idempotent?: boolean;
  /** It may delete or overwrite what cannot be brought back. */
  readonly destructive?: boolean;
  readonly timeoutMs?: number;
  /** The trust, from 0 to 1, that a caller needs. */
  readonly minTrust?: number;
  /** Asks for `context.workflowState`, which can be large. */
  readonly readsWorkflowState?: boolean;
  /** Inputs that the tool accepts. `tenon plugin verify` calls it with each. */
  readonly examples?: readonly object[];
}

export type Tools = Readonly<Record<string, Tool>>;

/** The broker's latest word to the plugin. */
export interface Environment {
  readonly message: ContextMessage;
  readonly config: JsonObject;
  readonly settings: JsonObject;
}

/** What all of a plugin's contexts share. */
export interface Runtime {
  readonly connection: Connection;
  readonly environment: Environment;
  setTools(tools: Tools): void;
}

export function toEnvironment(message: ContextMessage): Environment {
  return { message, config: parseObject(message.configJson), settings: parseObject(message.settingsJson) };
}

/** What a plugin knows and may use. It stays current, so the one given to `activate` can be kept. */
export class PluginContext extends Services {
  readonly #runtime: Runtime;
  readonly #subject: string | undefined;

  /** @internal */
  constructor(runtime: Runtime, callId = "", subject?: string) {
    super(runtime.connection, callId);
    this.#runtime = runtime;
    this.#subject = subject;
  }

  get coreId(): string {
    return this.#runtime.environment.message.coreId;
  }

  /** The name that the broker launched the plugin under. */
  get pluginName(): string {
    return this.#runtime.environment.message.pluginName;
  }

  get activeStackId(): string | undefined {
    return this.#runtime.environment.message.activeStackId;
  }

  /** The broker's settings for all tools. */
  get settings(): Readonly<JsonObject> {
    return this.#runtime.environment.settings;
  }

  /** Absent until a model is configured. */
  get llm(): Llm | undefined {
    return this.#runtime.environment.message.services.includes(ServiceKind.LLM) ? this.models : undefined;
  }

  get log(): Logger {
    return createLogger(this.#subject);
  }

  /** A folder that exists, belongs to this plugin and outlives it. */
  getDataDir(): string {
    return this.#runtime.environment.message.dataDir;
  }

  /** The type is taken on trust: let the manifest's `config_schema` hold the operator to it. */
  getConfig<Value = unknown>(key: string): Value | undefined;
  getConfig<Value>(key: string, defaultValue: Value): Value;
  getConfig(key: string, defaultValue?: unknown): unknown {
    const { config } = this.#runtime.environment;
    return Object.hasOwn(config, key) ? config[key] : defaultValue;
  }

  getSecret(key: string): string | undefined {
    const { secrets } = this.#runtime.environment.message;
    return Object.hasOwn(secrets, key) ? secrets[key] : undefined;
  }

  /** Replaces all of the plugin's tools, during `activate` or at any time after. */
  setTools(tools: Tools): void {
    this.#runtime.setTools(tools);
  }
}

/** The context of one request. What it asks of the broker has that request's stack and deadline, and ends with it. */
export class CallContext extends PluginContext {
  /** "operator", "client:<name>" or "plugin:<name>". */
  readonly caller: string;
  /** The stack that the call works on, if there is one. */
  readonly stackId: string | undefined;
  readonly thinkingMode: string | undefined;
  /** The time that was left when the broker sent the call. */
  readonly timeoutMs: number;
  /** W3C trace context; empty when tracing is off. */
  readonly traceparent: string;
  readonly #request: OpenRequest;

  /** @internal */
  constructor(
    runtime: Runtime,
    request: OpenRequest,
    subject: string,
    call: ToolExecutionContext = create(ToolExecutionContextSchema),
  ) {
    super(runtime, call.callId, subject);
    this.caller = call.caller;
    this.stackId = call.stackId;
    this.thinkingMode = call.thinkingMode;
    this.timeoutMs = call.timeoutMs;
    this.traceparent = call.traceparent;
    this.#request = request;
  }

  /** Aborts when the call is cancelled or out of time, or the plugin is stopping. */
  get signal(): AbortSignal {
    return this.#request.signal;
  }
}

export class ToolContext extends CallContext {
  /** Tells the caller how far the call has come. It is cheap enough to call in any loop. */
  readonly progress: (done: number, total?: number, message?: string) => void;
  readonly #execute: Execute;
  readonly #workflowStateJson: string | undefined;
  #inputJson: string | undefined;
  #workflowState: JsonObject | undefined;

  /** @internal */
  constructor(runtime: Runtime, request: OpenRequest, execute: Execute, readsWorkflowState: boolean) {
    super(runtime, request, execute.name, execute.context);
    this.#execute = execute;
    this.progress = (done, total, message) => request.progress(done, total, message);
    this.#workflowStateJson = readsWorkflowState ? (execute.context?.workflowStateJson ?? "") : undefined;
  }

  /** The input as JSON text, with every number exact, and binary values as base64. */
  get inputJson(): string {
    const { input, inputJson } = this.#execute;
    this.#inputJson ??= input ? inlinePayload(input) : inputJson;
    return this.#inputJson;
  }

  /** The outputs of earlier workflow steps, by step id. Empty outside a workflow. */
  get workflowState(): Readonly<JsonObject> {
    if (this.#workflowStateJson === undefined) {
      const message = "To read workflowState, set readsWorkflowState: true in the tool's definition";
      throw new TenonError(Code.FailedPrecondition, message);
    }
    this.#workflowState ??= parseObject(this.#workflowStateJson);
    return this.#workflowState;
  }
}

interface CommandOutput {
  /** Await it to write no faster than the reader reads. It rejects once the command is cancelled. */
  write(data: string | Uint8Array): Promise<void>;
}

export class CommandContext extends CallContext {
  /** Where the user ran the command. */
  readonly workingDirectory: string;
  readonly stdout: CommandOutput;
  readonly stderr: CommandOutput;

  /** @internal */
  constructor(runtime: Runtime, request: OpenRequest, command: RunCommand) {
    super(runtime, request, command.name, command.context);
    this.workingDirectory = command.workingDirectory;
    this.stdout = { write: (data) => request.write("stdout", data) };
    this.stderr = { write: (data) => request.write("stderr", data) };
  }
}
