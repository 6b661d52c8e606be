import type { Group } from "./program.js";

/**
 * The commands, in the order of the help. Those in client/ talk to a daemon, and those in local/ work without
 * one. Each group adds the command of its name, except that `daemon` adds DAEMON_COMMANDS.
 */
const GROUPS: Readonly<Record<string, Group>> = {
  daemon: () => import("./local/daemon.js"),
  status: () => import("./client/status.js"),
  doctor: () => import("./local/doctor/command.js"),
  database: () => import("./local/database.js"),
  tools: () => import("./client/tools.js"),
  call: () => import("./client/call.js"),
  mcp: () => import("./client/mcp.js"),
  operation: () => import("./client/operation.js"),
  workflow: () => import("./client/workflow.js"),
  plugin: async () => {
    const [client, local] = await Promise.all([import("./client/plugin.js"), import("./local/plugin.js")]);
    return { addCommands: (program) => local.addAuthoringCommands(client.addCommands(program)) };
  },
  config: () => import("./client/config.js"),
  secret: () => import("./client/secret.js"),
  token: () => import("./client/token.js"),
  calls: () => import("./client/calls.js"),
  audit: () => import("./client/audit.js"),
  load: () => import("./client/load.js"),
  stack: () => import("./client/stack.js"),
  memory: () => import("./client/memory.js"),
  search: () => import("./client/search.js"),
  trust: () => import("./client/trust.js"),
  import: () => import("./client/import.js"),
  document: () => import("./client/document.js"),
  graph: () => import("./client/graph.js"),
};
const DAEMON_COMMANDS = ["serve", "start", "stop", "address"];

const commandsOfPlugins: Group = async () => ({
  addCommands: (await import("./client/plugin-run.js")).addShortForm,
});

/** Loading every group would add a quarter to the time of a command that needs only its own. */
export function groupsFor(word = ""): Group[] {
  const own = Object.entries(GROUPS).find(([name]) =>
    name === "daemon" ? DAEMON_COMMANDS.includes(word) : name === word,
  );
  return own ? [own[1]] : [...Object.values(GROUPS), commandsOfPlugins];
}
