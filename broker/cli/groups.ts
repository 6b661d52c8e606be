import type { Group } from "./program.js";

/** In the order of the help. Each adds the command of its name, but for `daemon`. */
const GROUPS: Readonly<Record<string, Group>> = {
  daemon: () => import("./commands/daemon.js"),
  status: () => import("./commands/status.js"),
  doctor: () => import("./commands/doctor.js"),
  database: () => import("./commands/database.js"),
  tools: () => import("./commands/tools.js"),
  call: () => import("./commands/call.js"),
  mcp: () => import("./commands/mcp.js"),
  operation: () => import("./commands/operation.js"),
  workflow: () => import("./commands/workflow.js"),
  plugin: () => import("./commands/plugin.js"),
  config: () => import("./commands/config.js"),
  secret: () => import("./commands/secret.js"),
  token: () => import("./commands/token.js"),
  calls: () => import("./commands/calls.js"),
  audit: () => import("./commands/audit.js"),
  load: () => import("./commands/load.js"),
  stack: () => import("./commands/stack.js"),
  memory: () => import("./commands/memory.js"),
  search: () => import("./commands/search.js"),
  trust: () => import("./commands/trust.js"),
  import: () => import("./commands/import.js"),
  document: () => import("./commands/document.js"),
  graph: () => import("./commands/graph.js"),
};
const DAEMON_COMMANDS = ["serve", "start", "stop", "address"];

const pluginCommands: Group = async () => ({
  addCommands: (await import("./commands/plugin-run.js")).addShortForm,
});

/** Loading every group would add a quarter to the time of a command that needs only its own. */
export function groupsFor(word = ""): Group[] {
  const own = Object.entries(GROUPS).find(([name]) =>
    name === "daemon" ? DAEMON_COMMANDS.includes(word) : name === word,
  );
  return own ? [own[1]] : [...Object.values(GROUPS), pluginCommands];
}
