// What mounted servers list besides tools, and the names that it goes by here.
import {
  type ContentBlock,
  isSpecType,
  type Prompt,
  type Resource,
  type ResourceTemplateType,
} from "@modelcontextprotocol/server";
import type { ToolDefinition } from "#gen/tools";
import { type JsonObject, listOf } from "../../base/json/values.js";
import type { BackendTool } from "./backend.js";

/** The part of a definition's `mcp_json` that is valid MCP. A plugin wrote it, so it may be anything. */
export interface Catalog {
  readonly resources: readonly Resource[];
  readonly resourceTemplates: readonly ResourceTemplateType[];
  readonly prompts: readonly Prompt[];
  readonly instructions: string;
}

const MOUNTS = "tenon://mounts/";
const MAX_LISTED = 1000;

const catalogs = new WeakMap<ToolDefinition, Catalog>();

export function catalogOf({ definition }: BackendTool): Catalog {
  const known = catalogs.get(definition);
  if (known) return known;
  const given: JsonObject = JSON.parse(definition.mcpJson || "{}");
  const valid = <Item>(key: string, isValid: (item: unknown) => boolean): Item[] =>
    listOf(given[key]).slice(0, MAX_LISTED).filter(isValid) as Item[];
  const catalog = {
    resources: valid<Resource>("resources", isSpecType.Resource),
    resourceTemplates: valid<ResourceTemplateType>("resourceTemplates", isSpecType.ResourceTemplate),
    prompts: valid<Prompt>("prompts", isSpecType.Prompt),
    instructions: typeof given.instructions === "string" ? given.instructions : "",
  };
  catalogs.set(definition, catalog);
  return catalog;
}

/** A prefix keeps a template a template, and lets a client build a URI that was never listed. */
export function qualifiedUri(namespace: string, uri: string): string {
  return `${MOUNTS}${namespace}/${uri}`;
}

export function splitUri(uri: string): { namespace: string; uri: string } | undefined {
  const end = uri.startsWith(MOUNTS) ? uri.indexOf("/", MOUNTS.length) : -1;
  return end < 0 ? undefined : { namespace: uri.slice(MOUNTS.length, end), uri: uri.slice(end + 1) };
}

/** A template is matched only as far as its first variable, since a pattern made of it could take any time. */
export function mayHaveUri({ resources, resourceTemplates }: Catalog, uri: string): boolean {
  return (
    resources.some((resource) => resource.uri === uri) ||
    resourceTemplates.some(({ uriTemplate }) => uri.startsWith(uriTemplate.split("{", 1)[0] ?? ""))
  );
}

/** Makes a link one that can be read here. In MCP, a client fetches one on the web by itself. */
export function withQualifiedLink(namespace: string, block: ContentBlock): ContentBlock {
  if (block.type !== "resource_link" || /^https?:/i.test(block.uri)) return block;
  return { ...block, uri: qualifiedUri(namespace, block.uri) };
}
