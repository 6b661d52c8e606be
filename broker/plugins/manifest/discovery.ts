import { existsSync, lstatSync, readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "#sdk/errors";
import { NAME_PATTERN } from "../../base/names.js";
import { PACKAGE_ROOT } from "../../base/version.js";
import { MANIFEST_FILE, nameFromPath, readManifest, SINGLE_FILE } from "./manifest.js";
import { isToolFolder, TOOLS_DIR, toolFilesIn } from "./python-entry.js";
import { type InstalledEntryPoint, isPluginProject } from "./python-project.js";

export interface PluginDir {
  readonly path: string;
  readonly origin: "builtin" | "user";
}

/** A plugin that is installed, whether or not it works. */
export interface DiscoveredPlugin extends PluginDir {
  readonly name: string;
  /** Its `module:attribute`, if it is installed in the configured Python interpreter. */
  readonly entryPoint?: string;
}

/** The built-in folder comes first, so that no other plugin can take its name, and with it its permissions. */
export function pluginDirs(userDirs: readonly string[]): PluginDir[] {
  const dirs = userDirs.map((path): PluginDir => ({ path, origin: "user" }));
  if (process.env.TENON_NO_BUILTINS) return dirs;
  return [{ path: join(PACKAGE_ROOT, "plugins/builtin"), origin: "builtin" }, ...dirs];
}

/** Of two plugins with one name, the one in the earlier folder is used. Entry points come last. */
export function discover(
  dirs: readonly PluginDir[],
  entryPoints: readonly InstalledEntryPoint[],
): { found: DiscoveredPlugin[]; warnings: string[] } {
  const found = new Map<string, DiscoveredPlugin>();
  const warnings: string[] = [];
  const add = (plugin: DiscoveredPlugin): void => {
    const { name, path } = plugin;
    const first = found.get(name);
    if (!first) found.set(name, plugin);
    else if (resolveLinks(first.path) !== resolveLinks(path)) {
      warnings.push(`${path} is not used: ${first.path} has the name ${name} too`);
    }
  };
  for (const dir of dirs) {
    for (const path of candidates(dir.path, warnings)) {
      const name = nameOf(path, warnings);
      if (name !== undefined) add({ name, path, origin: dir.origin });
    }
  }
  for (const { name, path, target } of entryPoints) add({ name, path, origin: "user", entryPoint: target });
  return { found: [...found.values()], warnings };
}

function candidates(dir: string, warnings: string[]): string[] {
  try {
    if (hasManifest(dir) || isPluginProject(dir)) return [dir];
    const paths = readdirSync(dir)
      .filter((entry) => !entry.startsWith("."))
      .sort()
      .filter((entry) => SINGLE_FILE.test(entry) || looksInstalled(join(dir, entry), warnings))
      .map((entry) => join(dir, entry));
    const toolsDir = join(dir, TOOLS_DIR);
    return paths.includes(toolsDir) ? paths : [...paths, ...toolFilesIn(toolsDir)];
  } catch (error) {
    warnings.push(`The plugin folder ${dir} cannot be read: ${messageOf(error)}`);
    return [];
  }
}

/** A link whose target is gone still counts, so that it is explained and can be removed. */
function looksInstalled(path: string, warnings: string[]): boolean {
  if (hasManifest(path) || isPluginProject(path) || isToolFolder(path)) return true;
  if (existsSync(join(path, "plugin.yml")))
    warnings.push(`${path} is not used: rename plugin.yml to ${MANIFEST_FILE}`);
  return !existsSync(path) && lstatSync(path).isSymbolicLink();
}

function hasManifest(dir: string): boolean {
  return existsSync(join(dir, MANIFEST_FILE));
}

/** A broken plugin is listed under its folder's name, and explains itself when it is loaded. */
function nameOf(path: string, warnings: string[]): string | undefined {
  try {
    return readManifest(path).name;
  } catch (error) {
    if (NAME_PATTERN.test(nameFromPath(path))) return nameFromPath(path);
    warnings.push(messageOf(error));
    return undefined;
  }
}

function resolveLinks(path: string): string {
  return existsSync(path) ? realpathSync(path) : path;
}
