import {
  type Edge,
  GraphService,
  type Node,
  type Subgraph,
  type Template,
} from "../gen/tenon/v1/graph_pb.js";
import type { Stub } from "../wire/channel.js";
import { pages } from "./pages.js";
import { type Plain, plain } from "./plain.js";
import { jsonOf, type Scope, type StackOptions } from "./scope.js";

export type GraphNode = Plain<Node>;
export type GraphEdge = Plain<Edge>;
export type GraphTemplate = Plain<Template>;
export type GraphPart = Plain<Subgraph>;

interface Contents extends StackOptions {
  templateId?: string;
  /** Checked against the template. `rawJson(text)` is stored as it is written. */
  properties?: object;
}

/** What is left out stays as it is. `properties` replaces all of them. */
interface Changes extends Contents {
  label?: string;
}

interface TemplateContents extends StackOptions {
  description?: string;
  /** A JSON Schema for the properties. */
  schema?: object;
}

interface NodeFilter extends StackOptions {
  templateId?: string;
  label?: string;
}

interface EdgeFilter extends NodeFilter {
  sourceNodeId?: string;
  targetNodeId?: string;
}

interface TemplateFilter extends StackOptions {
  type?: "node" | "edge";
}

interface Paging {
  pageSize?: number;
}

interface Traversal extends StackOptions {
  /** Which way edges are followed; both by default. */
  direction?: "out" | "in" | "both";
}

/** A stack's graph. Lists are oldest first, and fetch each page as the loop reaches it. */
export class Graph {
  readonly #scope: Scope;
  readonly #stub: Stub<typeof GraphService>;

  /** @internal */
  constructor(scope: Scope) {
    this.#scope = scope;
    this.#stub = scope.stub(GraphService);
  }

  async createNode(label: string, options: Contents = {}): Promise<GraphNode> {
    return plain(await this.#stub.createNode({ ...withProperties(options), label }, this.#scope.rpc()));
  }

  async getNode(id: string, options: StackOptions = {}): Promise<GraphNode | undefined> {
    return (await this.getNodes([id], options))[0];
  }

  /** In the order asked for, less those that do not exist. */
  async getNodes(ids: string[], options: StackOptions = {}): Promise<GraphNode[]> {
    return (await this.#stub.getNodes({ ...options, ids }, this.#scope.rpc())).nodes.map(plain);
  }

  async updateNode(id: string, changes: Changes): Promise<GraphNode> {
    return plain(await this.#stub.updateNode({ ...withProperties(changes), id }, this.#scope.rpc()));
  }

  /** Deletes its edges too. */
  async deleteNode(id: string, options: StackOptions = {}): Promise<void> {
    await this.#stub.deleteNode({ ...options, id }, this.#scope.rpc());
  }

  async *listNodes(filter: NodeFilter & Paging = {}): AsyncGenerator<GraphNode> {
    const fetchPage = (pageToken: string) =>
      this.#stub.listNodes({ ...filter, pageToken }, this.#scope.rpc());
    for await (const page of pages(fetchPage)) yield* page.nodes.map(plain);
  }

  async countNodes(filter: NodeFilter = {}): Promise<number> {
    return (await this.#stub.countNodes(filter, this.#scope.rpc())).count;
  }

  async createEdge(
    sourceNodeId: string,
    targetNodeId: string,
    label: string,
    options: Contents = {},
  ): Promise<GraphEdge> {
    const request = { ...withProperties(options), sourceNodeId, targetNodeId, label };
    return plain(await this.#stub.createEdge(request, this.#scope.rpc()));
  }

  async getEdge(id: string, options: StackOptions = {}): Promise<GraphEdge | undefined> {
    return (await this.getEdges([id], options))[0];
  }

  async getEdges(ids: string[], options: StackOptions = {}): Promise<GraphEdge[]> {
    return (await this.#stub.getEdges({ ...options, ids }, this.#scope.rpc())).edges.map(plain);
  }

  async updateEdge(id: string, changes: Changes): Promise<GraphEdge> {
    return plain(await this.#stub.updateEdge({ ...withProperties(changes), id }, this.#scope.rpc()));
  }

  async deleteEdge(id: string, options: StackOptions = {}): Promise<void> {
    await this.#stub.deleteEdge({ ...options, id }, this.#scope.rpc());
  }

  async *listEdges(filter: EdgeFilter & Paging = {}): AsyncGenerator<GraphEdge> {
    const fetchPage = (pageToken: string) =>
      this.#stub.listEdges({ ...filter, pageToken }, this.#scope.rpc());
    for await (const page of pages(fetchPage)) yield* page.edges.map(plain);
  }

  async countEdges(filter: EdgeFilter = {}): Promise<number> {
    return (await this.#stub.countEdges(filter, this.#scope.rpc())).count;
  }

  async createTemplate(
    name: string,
    type: "node" | "edge",
    options: TemplateContents = {},
  ): Promise<GraphTemplate> {
    const request = { ...options, name, type, schemaJson: jsonOf(options.schema) };
    return plain(await this.#stub.createTemplate(request, this.#scope.rpc()));
  }

  async getTemplate(id: string, options: StackOptions = {}): Promise<GraphTemplate | undefined> {
    return (await this.getTemplates([id], options))[0];
  }

  async getTemplates(ids: string[], options: StackOptions = {}): Promise<GraphTemplate[]> {
    return (await this.#stub.getTemplates({ ...options, ids }, this.#scope.rpc())).templates.map(plain);
  }

  async updateTemplate(id: string, changes: TemplateContents & { name?: string }): Promise<GraphTemplate> {
    const request = { ...changes, id, schemaJson: jsonOf(changes.schema) };
    return plain(await this.#stub.updateTemplate(request, this.#scope.rpc()));
  }

  /** One that is in use is deleted only by force, and what used it then has no template. */
  async deleteTemplate(id: string, options: StackOptions & { force?: boolean } = {}): Promise<void> {
    await this.#stub.deleteTemplate({ ...options, id }, this.#scope.rpc());
  }

  async *listTemplates(filter: TemplateFilter & Paging = {}): AsyncGenerator<GraphTemplate> {
    const fetchPage = (pageToken: string) =>
      this.#stub.listTemplates({ ...filter, pageToken }, this.#scope.rpc());
    for await (const page of pages(fetchPage)) yield* page.templates.map(plain);
  }

  async countTemplates(filter: TemplateFilter = {}): Promise<number> {
    return (await this.#stub.countTemplates(filter, this.#scope.rpc())).count;
  }

  /** The nodes within `depth` (1 by default), nearest first, and the edges that led to them. */
  async neighbours(
    nodeId: string,
    options: Traversal & { depth?: number; limit?: number } = {},
  ): Promise<GraphPart> {
    return plain(await this.#stub.getNeighbours({ ...options, nodeId }, this.#scope.rpc()));
  }

  /** Nodes and edges in order along the path. Both are empty when there is none. */
  async shortestPath(fromNodeId: string, toNodeId: string, options: Traversal = {}): Promise<GraphPart> {
    return plain(await this.#stub.findShortestPath({ ...options, fromNodeId, toNodeId }, this.#scope.rpc()));
  }
}

function withProperties<Options extends Contents>(options: Options): Options & { propertiesJson?: string } {
  return { ...options, propertiesJson: jsonOf(options.properties) };
}
