import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { currentHomeRoot, type Sockets, socketsOf } from "#sdk/home";

export { checkSocketDir, operatorAddress } from "#sdk/home";

/** The paths of one daemon's files. */
export interface Home extends Sockets {
  readonly root: string;
  readonly configFile: string;
  readonly databaseFile: string;
  readonly pluginsDir: string;
  readonly dataDir: string;
  /** Each plugin's own environments, by its name. */
  readonly envsDir: string;
  /** What each plugin that starts on demand last registered. */
  readonly registrationsDir: string;
  /** It holds only what can be rebuilt, and several homes may share it. */
  readonly cacheDir: string;
  /** For the keys to kept secrets. It lies outside the home, so that no copy of that holds them. */
  readonly keysDir: string;
  /** For files on their way in or out. */
  readonly scratchDir: string;
  readonly logsDir: string;
  readonly daemonLogFile: string;
  readonly lockFile: string;
  /** How `tenon start` started the daemon, for `tenon restart`. */
  readonly startFile: string;
  readonly pidFile: string;
}

export function homeAt(path: string): Home {
  const root = resolve(path);
  const sockets = socketsOf(root);
  return {
    ...sockets,
    root,
    configFile: join(root, "config.yaml"),
    databaseFile: join(root, "tenon.db"),
    pluginsDir: join(root, "plugins"),
    dataDir: join(root, "data"),
    envsDir: join(root, "envs"),
    registrationsDir: join(root, "registrations"),
    cacheDir: resolve(process.env.TENON_CACHE || join(root, "cache")),
    keysDir: resolve(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "tenon", "keys"),
    scratchDir: join(root, "archive-scratch"),
    logsDir: join(root, "logs"),
    daemonLogFile: join(root, "logs", "daemon.log"),
    startFile: join(sockets.runDir, "started.json"),
    lockFile: join(sockets.runDir, "daemon.lock"),
    pidFile: join(sockets.runDir, "daemon.pid"),
  };
}

export function currentHome(): Home {
  return homeAt(currentHomeRoot());
}
