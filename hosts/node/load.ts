import Module, { createRequire, register } from "node:module";
import { pathToFileURL } from "node:url";
import { lentAs } from "./lending.js";

/** Imports a plugin's entry, whether it is an ES module, CommonJS or TypeScript. */
export async function loadModule(entry: string): Promise<{ default?: unknown }> {
  lendToRequire();
  register("./lending.js", import.meta.url);
  if (/\.([cm]?ts|tsx)$/.test(entry)) await registerTypeScript();
  return import(pathToFileURL(entry).href);
}

async function registerTypeScript(): Promise<void> {
  const [esm, cjs] = await Promise.all([import("tsx/esm/api"), import("tsx/cjs/api")]);
  process.setSourceMapsEnabled(true);
  cjs.register();
  esm.register();
}

/** Module hooks do not reach require() on Node 20. */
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
