import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { isWithin } from "../../base/paths.js";

/** The files of a sandbox. Links are followed, so no path here may be one that a plugin can choose or change. */
export interface SandboxFiles {
  readonly read: readonly string[];
  readonly write: readonly string[];
  /** These folders and files are hidden even if a parent is readable. Paths in `read` or `write` below them are still seen. */
  readonly hide: readonly string[];
}

type Kind = "read" | "write" | "hide";

/** Bubblewrap's mount arguments. Each path is the same inside as outside, and one that does not exist is left out. */
export function mountArguments(files: SandboxFiles, workDir: string): string[] {
  const links = new Map<string, string>();
  const kinds = new Map<string, Kind>();
  for (const kind of ["hide", "read", "write"] as const) {
    for (const path of files[kind].filter(existsSync))
      kinds.set(kind === "hide" ? realpathSync(path) : follow(path, links), kind);
  }
  const realWorkDir = existsSync(workDir) ? follow(workDir, links) : workDir;

  const mounted: [path: string, kind: Kind][] = [];
  const kindAt = (path: string): Kind => mounted.findLast(([dir]) => isWithin(dir, path))?.[1] ?? "hide";
  // A folder is mounted before what lies in it.
  for (const [path, kind] of [...kinds].sort(([a], [b]) => a.length - b.length)) {
    if (kindAt(path) !== kind) mounted.push([path, kind]);
  }
  const isMissing = (path: string): boolean => kindAt(path) === "hide";
  return [
    ...mounted.flatMap(([path, kind]) => {
      if (kind !== "hide") return [kind === "read" ? "--ro-bind" : "--bind", path, path];
      return lstatSync(path).isDirectory() ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path];
    }),
    ...[...links].flatMap(([link, target]) => (isMissing(link) ? ["--symlink", target, link] : [])),
    ...(isMissing(realWorkDir) ? ["--dir", realWorkDir] : []),
    ...mounted.flatMap(([path, kind]) => (kind === "hide" ? ["--remount-ro", path] : [])),
    ...["--remount-ro", "/", "--chdir", realWorkDir],
  ];
}

/** Gives the real path, and notes each link on the way there, since the sandbox needs those too. */
function follow(path: string, links: Map<string, string>): string {
  let real = "/";
  for (const name of path.split("/")) {
    real = join(real, name);
    if (!lstatSync(real).isSymbolicLink()) continue;
    const target = readlinkSync(real);
    links.set(real, target);
    real = follow(isAbsolute(target) ? target : `${dirname(real)}/${target}`, links);
  }
  return real;
}
