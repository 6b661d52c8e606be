import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

export const CHECKOUT = resolve(import.meta.dirname, "../..");
export const BUILDS = join(CHECKOUT, ".tools/released");
export const TODAYS_COMMAND = join(CHECKOUT, "bin/tenon.js");

/** Oldest first. To add a release, add a line here and make its commit the Makefile's RELEASED_REF. */
const COMMITS = {
  "0.1.0": "fed12574523f98f5657b6c301d4de27971728a59",
};

export type Version = keyof typeof COMMITS;

export interface Release {
  readonly version: Version;
  readonly commit: string;
  /** The folder that holds its source, its libraries and its build. */
  readonly root: string;
  /** Its bin/tenon.js. */
  readonly command: string;
}

const VERSIONS = Object.keys(COMMITS) as Version[];

export const RELEASES: readonly Release[] = VERSIONS.map((version) => {
  const root = join(BUILDS, COMMITS[version]);
  return { version, commit: COMMITS[version], root, command: join(root, "bin/tenon.js") };
});

export function isAtLeast(release: Release, version: Version): boolean {
  return VERSIONS.indexOf(release.version) >= VERSIONS.indexOf(version);
}

export function importFrom<Module>(release: Release, path: string): Promise<Module> {
  return import(pathToFileURL(join(release.root, path)).href);
}
