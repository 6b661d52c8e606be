import semver from "semver";
import type { Catalog } from "./catalog.js";
import { startFailure } from "./errors.js";
import type { Manifest } from "./manifest/manifest.js";
import type { Plugin } from "./plugin.js";

/** The plugins that a manifest depends on. Throws if one is missing, or if they lead back to it. */
export function dependenciesOf(manifest: Manifest, catalog: Catalog): Plugin[] {
  const cycle = findPath(manifest.name, manifest, catalog, new Set());
  if (cycle) {
    throw startFailure(
      `Plugins depend on each other: ${[manifest.name, ...cycle].join(" → ")}`,
      "DEPENDENCY",
    );
  }
  return Object.entries(manifest.depends).map(([name, range]) => {
    const dependency = catalog.find(name);
    if (dependency) return dependency;
    throw startFailure(`${manifest.name} depends on ${name} ${range}, which is not installed`, "DEPENDENCY");
  });
}

/** The running plugins that depend on this one. */
export function dependentsOf(plugin: Plugin, catalog: Catalog): Plugin[] {
  return catalog.all().filter(({ supervisor }) => dependsOn(supervisor.runningManifest, plugin));
}

/** The plugins that depend on this one and are still starting. */
export function startingDependentsOf(plugin: Plugin, catalog: Catalog): Plugin[] {
  return catalog
    .all()
    .filter(
      (other) => other.supervisor.state.name === "starting" && dependsOn(other.manifestIfSound(), plugin),
    );
}

function dependsOn(manifest: Manifest | undefined, { name }: Plugin): boolean {
  return Object.hasOwn(manifest?.depends ?? {}, name);
}

export function checkVersion(dependent: Manifest, name: string, version: string): void {
  const range = dependent.depends[name] ?? "*";
  if (!semver.satisfies(version, range, { includePrerelease: true })) {
    throw startFailure(`${dependent.name} depends on ${name} ${range}, and that is ${version}`, "DEPENDENCY");
  }
}

function findPath(goal: string, from: Manifest, catalog: Catalog, seen: Set<string>): string[] | undefined {
  for (const name of Object.keys(from.depends)) {
    if (name === goal) return [name];
    if (seen.has(name)) continue;
    seen.add(name);
    const next = catalog.find(name)?.manifestIfSound();
    const rest = next && findPath(goal, next, catalog, seen);
    if (rest) return [name, ...rest];
  }
  return undefined;
}
