import { lstatSync } from "node:fs";
import { chmod, cp, mkdir, readdir, rm, stat, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { PACKAGE_ROOT } from "../../base/version.js";
import type { Sdk } from "../manifest/manifest.js";

/** Tenon's own folder inside a plugin's. It is never copied, packed or committed. */
export const TENON_DIR = ".tenon";

const NOT_COPIED = /^(node_modules|target|testdata|tests?|.*_test\.go|.*\.tsbuildinfo)$/;

/**
 * Puts this Tenon's SDK in `.tenon/sdk-LANGUAGE` below the plugin's folder, where the plugin's build files look for
 * it. So they name no path of any machine, and no package that a registry could supply in its place.
 */
export async function copySdk(sdk: Sdk, pluginDir: string): Promise<void> {
  const dir = await makeTenonDir(pluginDir);
  const source = join(PACKAGE_ROOT, `sdk-${sdk}`);
  const target = join(dir, `sdk-${sdk}`);
  await rm(target, { recursive: true, force: true });
  // With the times kept, a build tool sees that nothing has changed.
  await cp(source, target, {
    recursive: true,
    preserveTimestamps: true,
    filter: (path) => !NOT_COPIED.test(basename(path)),
  });
  // An installed Tenon may be read-only, and its copy must not be.
  for (const path of ["", ...(await readdir(target, { recursive: true }))].map((entry) =>
    join(target, entry),
  ))
    await chmod(path, (await stat(path)).mode | 0o200);
}

/** A sandboxed build may have left links there, and the daemon must not write through them. */
export async function makeTenonDir(pluginDir: string): Promise<string> {
  const dir = join(pluginDir, TENON_DIR);
  if (!lstatSync(dir, { throwIfNoEntry: false })?.isDirectory()) await rm(dir, { force: true });
  await mkdir(dir, { recursive: true });
  const gitignore = join(dir, ".gitignore");
  if (!lstatSync(gitignore, { throwIfNoEntry: false })) await writeFile(gitignore, "*\n");
  return dir;
}
