// Holds the source to the rules in .dependency-cruiser.cjs, and refuses cycles between folders.
import { execFileSync } from "node:child_process";
import { format, type ICruiseResult, type IModule } from "dependency-cruiser";

const SOURCES = ["broker", "hosts", "sdk-ts/src", "plugins"];

/** For each folder, the sibling folders that it imports, each with one such import as the example. */
type FolderGraph = Map<string, Map<string, string>>;

/**
 * Counts an import against the two sibling folders that hold its ends, however deep they lie.
 * dependency-cruiser's own folder rule misses the cycle where a/ imports b/x/ and b/y/ imports a/.
 */
function folderGraph(modules: readonly IModule[]): FolderGraph {
  const graph: FolderGraph = new Map();
  for (const { source, dependencies } of modules) {
    for (const { resolved } of dependencies) {
      const [from, to] = [source.split("/"), resolved.split("/")];
      const depth = from.findIndex((name, index) => name !== to[index]) + 1;
      if (depth === 0 || depth === from.length || depth === to.length) continue;
      const folder = from.slice(0, depth).join("/");
      const imports = graph.get(folder) ?? new Map<string, string>();
      graph.set(folder, imports.set(to.slice(0, depth).join("/"), `${source} → ${resolved}`));
    }
  }
  return graph;
}

/** Gives each cycle as the imports that form it. */
function cyclesIn(graph: FolderGraph): string[][] {
  const cycles: string[][] = [];
  const visited = new Set<string>();
  const visit = (folder: string, path: readonly { folder: string; example: string }[]): void => {
    const start = path.findIndex((step) => step.folder === folder);
    if (start >= 0) cycles.push(path.slice(start).map(({ example }) => example));
    if (visited.has(folder)) return;
    visited.add(folder);
    for (const [next, example] of graph.get(folder) ?? []) visit(next, [...path, { folder, example }]);
  };
  for (const folder of graph.keys()) visit(folder, []);
  return cycles;
}

// It runs in a process of its own, because it cannot load swc under tsx.
const json = execFileSync("depcruise", ["--output-type", "json", ...SOURCES], { maxBuffer: Infinity });
const result: ICruiseResult = JSON.parse(json.toString());
const cycles = cyclesIn(folderGraph(result.modules));
for (const cycle of cycles) console.log(["  error folder-cycle:", ...cycle].join("\n    "));
const { output, exitCode } = await format(result, { outputType: "err-long" });
if (exitCode > 0) console.log(output);
if (exitCode > 0 || cycles.length > 0) process.exitCode = 1;
