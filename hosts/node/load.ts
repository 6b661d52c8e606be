import { existsSync } from "node:fs";
import Module, { createRequire, register } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { lentAs } from "./lending.js";

/** Imports a plugin's entry, whether it is an ES module, CommonJS or TypeScript. */
export async function loadModule(entry: string): Promise<{ default?: unknown }> {
  const ownsSdk = isInstalled("tenon-sdk", entry);
  // Once there are hooks, each file is fetched through their thread, so what will be needed loads first.
  if (!ownsSdk) await import("#lent-sdk");
  if (!ownsSdk || !isInstalled("zod", entry)) {
    lendToRequire();
    register("./lending.js", import.meta.url);
  }
  if (/\.([cm]?ts|tsx)$/.test(entry)) await registerTypeScript(entry);
  return import(pathToFileURL(entry).href);
}

function isInstalled(name: string, entry: string): boolean {
  try {
    return Boolean(createRequire(entry).resolve(name));
  } catch {
    return false;
  }
}

async function registerTypeScript(entry: string): Promise<void> {
  const [esm, cjs] = await Promise.all([import("tsx/esm/api"), import("tsx/cjs/api")]);
  process.setSourceMapsEnabled(true);
  cjs.register();
  esm.register();
  if (!existsSync(join(dirname(entry), "package.json"))) register("./typescript-modules.js", import.meta.url);
}

/** Module hooks do not reach require() on Node 20, hence its private resolver. test/sdk/host.test.ts holds Node to that. */
function lendToRequire(): void {
  const loader = Module as unknown as { _resolveFilename(specifier: string, ...rest: unknown[]): string };
  const resolveFilename = loader._resolveFilename;
  const host = new Module(import.meta.filename);
  host.filename = import.meta.filename;
  host.paths = createRequire(import.meta.url).resolve.paths("zod") ?? [];
  loader._resolveFilename = (specifier, ...rest) => {
    try {
      return resolveFilename.call(Module, specifier, ...rest);
    } catch (error) {
      const lent = lentAs(specifier);
      if (!lent || (error as NodeJS.ErrnoException).code !== "MODULE_NOT_FOUND") throw error;
      return resolveFilename.call(Module, lent, host);
    }
  };
}
