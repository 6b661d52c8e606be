import type { Client, PluginContext } from "#sdk";

/** Each member's positional arguments. The others are its options. */
const MEMBERS: Record<string, string[]> = {
  episode: ["objective", "outcome"],
  belief: ["statement"],
  value: ["name", "statement"],
  goal: ["title"],
  note: ["content"],
  relationship: ["other_entity_id"],
  raw: ["content"],
  search: ["query"],
  get_memory: ["id"],
  list_memories: [],
  get_goals: [],
  get_relationships: [],
  set_goal_status: ["id", "status"],
  forget: ["ids"],
  forget_source: ["source"],
  load: [],
  trust_set: ["entity", "domain", "score"],
  trust_get: ["entity"],
  trust_history: ["entity"],
  "tools.call": ["tool", "input"],
  "tools.list": [],
  "graph.create_node": ["label"],
  "graph.get_node": ["id"],
  "graph.get_nodes": ["ids"],
  "graph.update_node": ["id"],
  "graph.delete_node": ["id"],
  "graph.list_nodes": [],
  "graph.count_nodes": [],
  "graph.create_edge": ["source_node_id", "target_node_id", "label"],
  "graph.get_edge": ["id"],
  "graph.get_edges": ["ids"],
  "graph.update_edge": ["id"],
  "graph.delete_edge": ["id"],
  "graph.list_edges": [],
  "graph.count_edges": [],
  "graph.create_template": ["name", "type"],
  "graph.get_template": ["id"],
  "graph.get_templates": ["ids"],
  "graph.update_template": ["id"],
  "graph.delete_template": ["id"],
  "graph.list_templates": [],
  "graph.count_templates": [],
  "graph.neighbours": ["node_id"],
  "graph.shortest_path": ["from_node_id", "to_node_id"],
  "llm.chat": ["messages"],
  "llm.json": ["messages", "schema"],
  "llm.embed": ["texts"],
  "llm.queue_operation": ["task_type", "operation_name", "messages"],
  "llm.wait_for_result": ["task_id"],
  "search.keyword": ["query"],
  "search.vector": ["query"],
  "search.hybrid": ["query"],
  "imports.add": ["name", "content"],
  "imports.get": ["id"],
  "imports.wait": ["id"],
  "imports.list": [],
  "imports.delete": ["id"],
  "workflows.run": ["name", "input"],
  "operations.queue": ["tool", "input"],
  "operations.get": ["id"],
  "operations.wait": ["id"],
  "operations.cancel": ["id"],
  "operations.watch": ["id"],
  "operations.list": [],
};

const TIMES = ["occurred_at", "occurred_since", "occurred_before"];

/** The members whose value is not just their result in snake_case. */
const VIEWS = {
  "tools.call": (output) => output,
  "workflows.run": (output) => output,
  "tools.list": (tools) => tools.map((tool) => tool.id),
};

export async function invoke(services: Client | PluginContext, member: string, args: object = {}) {
  if (member === "tools.call_binary") return callBinary(services, args);
  const positional = MEMBERS[member];
  const options = Object.entries(args)
    .filter(([name]) => !positional.includes(name))
    .map(([name, value]) => [camelCase(name), TIMES.includes(name) ? new Date(value) : value]);
  const path = camelCase(member).split(".");
  const method = path.pop();
  const owner = path.reduce((parent, name) => parent[name], services);
  const result = await owner[method](...positional.map((name) => args[name]), Object.fromEntries(options));
  const value = result?.[Symbol.asyncIterator] ? await collect(result) : result;
  return (VIEWS[member] ?? snakeCased)(value) ?? null;
}

async function callBinary({ tools }: Client | PluginContext, { tool, texts }) {
  const { parts } = await tools.callBinary(tool, {
    parts: texts.map((text) => ({ data: Buffer.from(text) })),
  });
  return parts.map(({ data }) => new TextDecoder().decode(data));
}

async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

function camelCase(name: string) {
  return name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
}

export function snakeCased(value) {
  if (Array.isArray(value)) return value.map(snakeCased);
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, field]) => [
      name.replace(/[A-Z]/g, "_$&").toLowerCase(),
      snakeCased(field),
    ]),
  );
}
