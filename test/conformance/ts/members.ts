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
};

/** The members whose value is not just their result in snake_case. */
const VIEWS = {
  "tools.call": (output) => output,
  "tools.list": (tools) => tools.map((tool) => tool.id),
};

export async function invoke(services: Client | PluginContext, member: string, args: object = {}) {
  const positional = MEMBERS[member];
  const options = Object.entries(args)
    .filter(([name]) => !positional.includes(name))
    .map(([name, value]) => [camelCase(name), value]);
  const path = camelCase(member).split(".");
  const method = path.pop();
  const owner = path.reduce((parent, name) => parent[name], services);
  const result = await owner[method](...positional.map((name) => args[name]), Object.fromEntries(options));
  const value = result?.[Symbol.asyncIterator] ? await collect(result) : result;
  return (VIEWS[member] ?? snakeCased)(value) ?? null;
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
