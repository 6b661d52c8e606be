import { definePlugin, type Tool } from "tenon-sdk";
import { extractJson } from "./ai/extract-json.js";
import { generateEmbedding } from "./ai/generate-embedding.js";
import { prompt } from "./ai/prompt.js";
import { vectorSearch } from "./ai/vector-search.js";
import { extract } from "./data/extract.js";
import { merge } from "./data/merge.js";
import { importDocument } from "./document/import.js";
import { createEdge } from "./graph/create-edge.js";
import { createNode } from "./graph/create-node.js";
import { deleteNode } from "./graph/delete-node.js";
import { getNode } from "./graph/get-node.js";
import { neighbours } from "./graph/neighbours.js";
import { searchNodes } from "./graph/search-nodes.js";
import { updateNode } from "./graph/update-node.js";
import { request } from "./http/request.js";
import { conditional } from "./logic/conditional.js";
import { forget } from "./memory/forget.js";
import { load } from "./memory/load.js";
import { remember } from "./memory/remember.js";
import { search } from "./memory/search.js";
import { query } from "./search/query.js";
import { list } from "./template/list.js";
import { render } from "./template/render.js";
import { summarize } from "./text/summarize.js";

const NAMESPACES: Record<string, Record<string, Tool>> = {
  ai: {
    prompt,
    extract_json: extractJson,
    generate_embedding: generateEmbedding,
    vector_search: vectorSearch,
  },
  data: { extract, merge },
  document: { import: importDocument },
  graph: {
    create_node: createNode,
    get_node: getNode,
    update_node: updateNode,
    delete_node: deleteNode,
    search_nodes: searchNodes,
    create_edge: createEdge,
    neighbours,
  },
  http: { request },
  logic: { conditional },
  memory: { remember, search, load, forget },
  search: { query },
  template: { list, render },
  text: { summarize },
};

export default definePlugin({
  name: "builtin",
  version: "0.1.0",
  description: "The tools that come with Tenon",
  tools: Object.fromEntries(
    Object.entries(NAMESPACES).flatMap(([namespace, tools]) =>
      Object.entries(tools).map(([name, tool]) => [`${namespace}.${name}`, { ...tool, namespace, name }]),
    ),
  ),
});
