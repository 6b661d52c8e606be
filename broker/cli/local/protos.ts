import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Command } from "commander";
import { messageOf } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { PACKAGE_ROOT } from "../../base/version.js";
import { usageError } from "../terminal/failure.js";
import { print } from "../terminal/output.js";

const PROTO_ROOT = join(PACKAGE_ROOT, "proto");

export function addCommands(program: Command): void {
  program
    .command("protos <dir>")
    .description("write the protocol's .proto files below a folder, which is then their include path")
    .option("--force", "overwrite files that differ, such as those of another version")
    .action(async (dir: string, { force = false }: { force?: boolean }) => {
      await print((await writeProtos(dir, { force })).join("\n"));
    });
}

/** Gives the files' paths. A refusal comes before anything is written, so that versions are never mixed. */
export async function writeProtos(dir: string, { force }: { force: boolean }): Promise<string[]> {
  if (dir === "") throw usageError("The folder's name is empty");
  const names = (await readdir(PROTO_ROOT, { recursive: true })).filter((name) => name.endsWith(".proto"));
  const files = await Promise.all(
    names.sort().map(async (name) => {
      const path = join(dir, name);
      const content = await readFile(join(PROTO_ROOT, name));
      return { path, content, existing: await readFile(path).catch(() => undefined) };
    }),
  );
  const outdated = files.filter(({ content, existing }) => !existing?.equals(content));
  const differing = outdated.filter(({ existing }) => existing).map(({ path }) => path);
  if (differing.length > 0 && !force) {
    const message = `Nothing was written, since these files differ from this version's: ${differing.join(", ")}`;
    throw brokerError("CANNOT_WRITE", `${message}. To overwrite them, give --force.`);
  }
  for (const { path, content } of outdated) {
    try {
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, content, { flag: force ? "w" : "wx" });
    } catch (cause) {
      throw brokerError("CANNOT_WRITE", `Cannot write ${path}: ${messageOf(cause)}`, { cause });
    }
  }
  return files.map(({ path }) => path);
}
