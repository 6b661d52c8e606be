// Builds console/ into dist/console/, unless nothing that it is made from has changed.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Besides the first, these are all that biome.json lets the console import. */
const SOURCES = [
  "console",
  "sdk-ts/src/gen",
  "sdk-ts/src/errors.ts",
  "sdk-ts/src/message-of.ts",
  "sdk-ts/src/reasons.ts",
  "broker/base/controls.ts",
  "broker/base/json/values.ts",
  "broker/base/names.ts",
  "package-lock.json",
];
const STAMP = "dist/console/sources.sha256";

function filesIn(path: string): string[] {
  if (!statSync(path).isDirectory()) return path.endsWith(".tsbuildinfo") ? [] : [path];
  return readdirSync(path).flatMap((name) => filesIn(join(path, name)));
}

const hash = createHash("sha256");
for (const file of SOURCES.flatMap(filesIn).sort()) hash.update(`${file}\0`).update(readFileSync(file));
const digest = hash.digest("hex");

if (!existsSync(STAMP) || readFileSync(STAMP, "utf8") !== digest) {
  // Any other value would bundle React's build for development.
  process.env.NODE_ENV = "production";
  const { build } = await import("vite");
  await build({ root: "console" });
  writeFileSync(STAMP, digest);
}
