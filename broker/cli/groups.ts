import type { Group } from "./program.js";

/**
 * The first release's commands. Those in client/ talk to a daemon, and those in local/ work without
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

/**
 * Every new command goes here, and in a section of help.ts. Some plugin may already have a command of its name, and that one keeps `tenon NAME`.
 * The built-in one is then `tenon --builtin NAME`.
 */
const LATER_GROUPS: Readonly<Record<string, Group>> = {
  events: () => import("./client/events.js"),
  trigger: () => import("./client/trigger.js"),
  rule: () => import("./client/rule.js"),
  approval: () => import("./client/approval.js"),
  reload: () => import("./client/reload.js"),
  restart: () => import("./local/restart.js"),
  backup: () => import("./client/backup.js"),
  restore: () => import("./local/restore.js"),
  model: () => import("./local/model/command.js"),
  protos: () => import("./local/protos.js"),
  console: () => import("./client/console.js"),
};

const commandsOfPlugins: Group = async () => {
  const [{ addShortForm }, { addBuiltinOption }] = await Promise.all([
    import("./client/plugin-run.js"),
    import("./client/shorthand.js"),
  ]);
  return {
    addCommands(program) {
      addShortForm(program);
      addBuiltinOption(program);
    },
  };
};

/** A command that is left out falls to the plugins' short form. */
function yieldingToPlugins([name, group]: [string, Group]): Group {
  return async (args = []) => {
    const { meansPluginCommand } = await import("./client/shorthand.js");
    return (await meansPluginCommand(name, args)) ? { addCommands: () => {} } : group(args);
  };
}

/** Loading every group would add a quarter to the time of a command that needs only its own. */
export function groupsFor(word = ""): Group[] {
  const own = Object.entries(GROUPS).find(([name]) =>
    name === "daemon" ? DAEMON_COMMANDS.includes(word) : name === word,
  );
  if (own) return [own[1]];
  const later = Object.entries(LATER_GROUPS);
  const named = later.find(([name]) => name === word);
  if (named) return [yieldingToPlugins(named), commandsOfPlugins];
  return [...Object.values(GROUPS), ...later.map(yieldingToPlugins), commandsOfPlugins];
}
