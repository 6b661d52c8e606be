export { type Client, type ConnectOptions, connect } from "./client.js";
export { Code, TenonError, type TenonErrorOptions, type Violation } from "./errors.js";
export { type RawJson, rawJson } from "./json.js";
export type { CallContext, CommandContext, PluginContext, Tool, ToolContext } from "./plugin/context.js";
export { type Command, type Health, type PluginDefinition, tool } from "./plugin/definition.js";
export { definePlugin, type Plugin, servePlugin } from "./plugin/serve.js";
export type { Progress } from "./services/pipeline.js";
export type { Memory, MemoryKind, MemoryMatch, TrustAssessment } from "./services/records.js";
export type { CallOptions, ToolInfo } from "./services/tools.js";
