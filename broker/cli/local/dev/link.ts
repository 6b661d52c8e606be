import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import type { PluginStatus } from "#gen/admin";
import { Config } from "../../../base/config/config.js";
import type { Home } from "../../../base/home/home.js";

/** Puts a link to a plugin where discovery looks first, and gives the link's path. */
export function linkIntoHome(home: Home, name: string, source: string): string {
  const link = join(home.pluginsDir, statSync(source).isDirectory() ? name : basename(source));
  mkdirSync(home.pluginsDir, { recursive: true, mode: 0o700 });
  symlinkSync(source, link);
  return link;
}

/** Discovery skips a folder whose name begins with a dot. */
function backupDir(home: Home, name: string): string {
  return join(home.pluginsDir, `.before-dev-${name}`);
}

/** Puts back the installed code that was set aside, in place of the link. This also cleans up after a killed run. */
export function restoreInstalled(home: Home, name: string): void {
  const aside = backupDir(home, name);
  if (!existsSync(aside)) return;
  for (const entry of readdirSync(aside)) {
    const place = join(home.pluginsDir, entry);
    const present = lstatSync(place, { throwIfNoEntry: false });
    // Anything but a link was installed since, and is newer.
    if (present && !present.isSymbolicLink()) continue;
    rmSync(place, { force: true });
    renameSync(join(aside, entry), place);
  }
  rmSync(aside, { recursive: true });
}

export interface DevLink {
  /** The plugin that had the name before, if any. */
  readonly installed: PluginStatus | undefined;
  /** Whether the name was unknown until now, to config.yaml too. */
  readonly isNew: boolean;
  /** Removes the link and restores the home's files. It may be called more than once. */
  undo(): void;
}

/** Links the code at `source` into the home under the plugin's name, and moves any installed code aside. */
export function linkForDevelopment(
  home: Home,
  { name, source, installed }: { name: string; source: string; installed: PluginStatus | undefined },
): DevLink {
  const config = Config.load(home);
  const { enabled } = config.plugin(name);
  const isNew = !installed && !config.pluginNames().includes(name);
  const made = [join(home.dataDir, name), join(home.logsDir, "plugins", name)].filter(
    (path) => !installed && !existsSync(path),
  );

  const isInPlace =
    installed && existsSync(installed.path) && realpathSync(installed.path) === realpathSync(source);
  if (installed && !isInPlace && dirname(installed.path) === home.pluginsDir) {
    mkdirSync(backupDir(home, name));
    renameSync(installed.path, join(backupDir(home, name), basename(installed.path)));
  }
  const link = isInPlace ? undefined : linkIntoHome(home, name, source);

  const undo = (): void => {
    if (link && lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink()) rmSync(link);
    restoreInstalled(home, name);
    for (const path of made) rmSync(path, { recursive: true, force: true });
    if (isNew) config.removePlugin(name);
    else config.setPluginEnabled(name, enabled);
  };
  return { installed, isNew, undo };
}
