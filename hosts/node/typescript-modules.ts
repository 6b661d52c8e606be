// Module hooks for a plugin with no package.json, whose .ts files tsx would take for CommonJS.
import type { ResolveHook } from "node:module";

export const resolve: ResolveHook = async (specifier, context, nextResolve) => {
  const resolved = await nextResolve(specifier, context);
  return /\.tsx?$/.test(resolved.url) ? { ...resolved, format: "module" } : resolved;
};
