// Serves the resources, prompts, completions and instructions of mounted servers.

import {
  type CompleteRequest,
  type CompleteResult,
  type GetPromptResult,
  isSpecType,
  type ListPromptsResult,
  type ListResourcesResult,
  type ListResourceTemplatesResult,
  ProtocolError,
  ProtocolErrorCode,
  type ReadResourceResult,
  ResourceNotFoundError,
} from "@modelcontextprotocol/server";
import { Code, TenonError } from "#sdk/errors";
import { parseJson } from "#sdk/json-parse";
import { brokerError, tooLarge } from "../../base/errors.js";
import { scanJson } from "../../base/json/scan.js";
import { COMPLETE, GET_PROMPT, INSTRUCTIONS, READ_RESOURCE } from "../../base/mounts/methods.js";
import { allowanceForLength, runUnbounded, type Task } from "../../base/workers/task.js";
import type { Backend, BackendTool } from "./backend.js";
import { type Catalog, catalogOf, mayHaveUri, qualifiedUri, splitUri, withQualifiedLink } from "./catalog.js";
import type { CallOptions } from "./conversations.js";
import type { Menu } from "./menu.js";
import { idOfPlainName } from "./names.js";
import { MAX_CONTENT_KEYS } from "./results.js";

type ResultType = "ReadResourceResult" | "GetPromptResult" | "CompleteResult";

const MAX_PAGE_LENGTH = 1024 * 1024;
const CURSOR = "after:";
const NO_COMPLETION: CompleteResult = { completion: { values: [] } };

export const READ_RESULT: Task<{ id: string; type: ResultType; json: string }, unknown> = {
  at: ["api/mcp/mounted", "READ_RESULT"],
  run({ id, type, json }) {
    if (scanJson(json).keyCount > MAX_CONTENT_KEYS) {
      throw tooLarge(`${id} gave over ${MAX_CONTENT_KEYS} keys`, { mayHaveRun: true });
    }
    const result: unknown = parseJson(json);
    if (isSpecType[type](result)) return result;
    throw brokerError("INVALID_OUTPUT", `${id} gave what is not a ${type} of MCP`, { mayHaveRun: true });
  },
  allowance: ({ json }) => 2 + allowanceForLength(json.length),
  overLimit(limit, { id }) {
    throw tooLarge(`The output of ${id} could not be converted within ${limit}`, { mayHaveRun: true });
  },
};

/** The mounts as one caller sees them through one menu. Each read is a call of the mount's method. */
export class Mounted {
  readonly #backend: Backend;
  readonly #menu: Menu;

  constructor(backend: Backend, menu: Menu) {
    this.#backend = backend;
    this.#menu = menu;
  }

  async instructions(): Promise<string> {
    const sections = (await this.#offering(INSTRUCTIONS)).map((tool) => {
      const { namespace } = tool.definition;
      const prefix = this.#menu.listedName(`${namespace}.NAME`);
      return `# ${namespace}\n\nHere its tools and prompts are named like ${prefix}.\n\n${catalogOf(tool).instructions}`;
    });
    return sections.join("\n\n");
  }

  async listResources(cursor?: string): Promise<ListResourcesResult> {
    const { items, ...next } = await this.#page(READ_RESOURCE, cursor, ({ resources }, namespace) =>
      resources.map((resource) => ({ ...resource, uri: qualifiedUri(namespace, resource.uri) })),
    );
    return { resources: items, ...next };
  }

  async listTemplates(cursor?: string): Promise<ListResourceTemplatesResult> {
    const { items, ...next } = await this.#page(READ_RESOURCE, cursor, ({ resourceTemplates }, namespace) =>
      resourceTemplates.map((each) => ({ ...each, uriTemplate: qualifiedUri(namespace, each.uriTemplate) })),
    );
    return { resourceTemplates: items, ...next };
  }

  async listPrompts(cursor?: string): Promise<ListPromptsResult> {
    const { items, ...next } = await this.#page(GET_PROMPT, cursor, ({ prompts }, namespace) =>
      prompts.map((prompt) => ({ ...prompt, name: this.#menu.listedName(`${namespace}.${prompt.name}`) })),
    );
    return { prompts: items, ...next };
  }

  async read(asked: string, options: CallOptions): Promise<ReadResourceResult> {
    const missing = new ResourceNotFoundError(asked);
    const { namespace, uri } = (await this.#findResource(asked)) ?? {};
    if (namespace === undefined) throw missing;
    const call = { id: `${namespace}.${READ_RESOURCE}`, input: { uri }, missing, options };
    const { contents } = await this.#call<ReadResourceResult>("ReadResourceResult", call);
    return {
      contents: contents.map((each) => ({
        ...each,
        uri: each.uri === uri ? asked : qualifiedUri(namespace, each.uri),
      })),
    };
  }

  async getPrompt(asked: string, values: object | undefined, options: CallOptions): Promise<GetPromptResult> {
    const missing = new ProtocolError(
      ProtocolErrorCode.InvalidParams,
      `Unknown prompt "${asked.slice(0, 200)}"`,
    );
    const { namespace, name } = (await this.#findPrompt(asked)) ?? {};
    if (namespace === undefined) throw missing;
    const call = { id: `${namespace}.${GET_PROMPT}`, input: { name, arguments: values }, missing, options };
    const { description, messages } = await this.#call<GetPromptResult>("GetPromptResult", call);
    return {
      ...(description !== undefined && { description }),
      messages: messages.map((each) => ({ ...each, content: withQualifiedLink(namespace, each.content) })),
    };
  }

  /** What has no completions, or none for this caller, gets an empty list. */
  async complete(
    { ref, argument, context }: CompleteRequest["params"],
    options: CallOptions,
  ): Promise<CompleteResult> {
    const found = await (ref.type === "ref/prompt"
      ? this.#findPrompt(ref.name)
      : this.#findResource(ref.uri));
    const { namespace, ...own } = found ?? { namespace: undefined };
    const tool = (await this.#offering(COMPLETE)).find(
      ({ definition }) => definition.namespace === namespace,
    );
    if (!tool) return NO_COMPLETION;
    const input = { ref: { type: ref.type, ...own }, argument, context };
    const { completion } = await this.#call<CompleteResult>("CompleteResult", {
      id: tool.id,
      input,
      options,
    });
    return { completion };
  }

  /** A server's own URI is good too, as one in a tool's text would be, while only one mount may have it. */
  async #findResource(uri: string): Promise<{ namespace: string; uri: string } | undefined> {
    const qualified = splitUri(uri);
    if (qualified) return qualified;
    const having = (await this.#offering(READ_RESOURCE)).filter((tool) => mayHaveUri(catalogOf(tool), uri));
    const namespace = soleNamespace(having, (each) => qualifiedUri(each, uri));
    return namespace === undefined ? undefined : { namespace, uri };
  }

  async #findPrompt(asked: string): Promise<{ namespace: string; name: string } | undefined> {
    const tools = await this.#offering(GET_PROMPT);
    for (const tool of tools) {
      const name = this.#menu.promptOf(tool, asked);
      if (name !== undefined) return { namespace: tool.definition.namespace, name };
    }
    const having = tools.filter((tool) => catalogOf(tool).prompts.some(({ name }) => name === asked));
    const sole = soleNamespace(having, (each) => this.#menu.listedName(`${each}.${asked}`));
    if (sole !== undefined) return { namespace: sole, name: asked };
    // The broker is asked about an unlisted one too, since it knows why: its plugin is down, say.
    const [namespace = "", ...rest] = idOfPlainName(asked).split(".");
    return rest.length > 0 ? { namespace, name: rest.join(".") } : undefined;
  }

  async #call<Result>(
    type: ResultType,
    { id, input, missing, options }: { id: string; input: object; missing?: Error; options: CallOptions },
  ): Promise<Result> {
    const { runTask = runUnbounded } = this.#backend;
    if (!this.#menu.admits(id)) throw missing;
    try {
      const json = await this.#backend.callTool(id, JSON.stringify(input), options);
      return (await runTask(READ_RESULT, { id, type, json })) as Result;
    } catch (error) {
      const { code, reason } = TenonError.from(error);
      throw missing && (code === Code.NotFound || reason === "PERMISSION_MISSING") ? missing : error;
    }
  }

  /** A page has whole mounts, and its cursor is the last of them. */
  async #page<Item>(
    method: string,
    cursor: string | undefined,
    itemsOf: (catalog: Catalog, namespace: string) => Item[],
  ): Promise<{ items: Item[]; nextCursor?: string }> {
    if (cursor && !cursor.startsWith(CURSOR)) {
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, "The cursor is not one that this server gave");
    }
    const items: Item[] = [];
    let length = 0;
    let last = cursor?.slice(CURSOR.length) ?? "";
    for (const tool of (await this.#offering(method)).filter(({ id }) => id > last)) {
      length += tool.definition.mcpJson.length;
      if (length > MAX_PAGE_LENGTH) return { items, nextCursor: CURSOR + last };
      items.push(...itemsOf(catalogOf(tool), tool.definition.namespace));
      last = tool.id;
    }
    return { items };
  }

  async #offering(method: string): Promise<BackendTool[]> {
    const { methods } = this.#menu.offer(await this.#backend.listTools());
    return methods.filter(({ definition }) => definition.name === method);
  }
}

function soleNamespace(
  tools: readonly BackendTool[],
  qualify: (namespace: string) => string,
): string | undefined {
  const namespaces = tools.map(({ definition }) => definition.namespace);
  if (namespaces.length <= 1) return namespaces[0];
  const choices = namespaces.slice(0, 5).map((namespace) => qualify(namespace).slice(0, 200));
  throw new ProtocolError(
    ProtocolErrorCode.InvalidParams,
    `Several servers have that. Ask for ${choices.join(" or ")}`,
  );
}
