// Runs the suites named on the command line, or all. A suite is a script in suites/ that prints its results.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { basename, join } from "node:path";

const folder = join(import.meta.dirname, "suites");
const known = readdirSync(folder).map((file) => basename(file, ".ts"));
const asked = process.argv.slice(2);

const unknown = asked.find((name) => !known.includes(name));
if (unknown !== undefined) {
  console.error(`There is no suite named ${unknown}. The suites are: ${known.join(", ")}.`);
  process.exit(2);
}

console.log(
  `Node ${process.versions.node}, ${process.platform}, ${availableParallelism()} × ${cpus()[0]?.model}`,
);
for (const name of asked.length > 0 ? asked : known) {
  // A process each, so that no suite inherits another's heap or compiled code.
  const suite = [...process.execArgv, join(folder, `${name}.ts`)];
  if (spawnSync(process.execPath, suite, { stdio: "inherit" }).status !== 0) process.exit(1);
}
