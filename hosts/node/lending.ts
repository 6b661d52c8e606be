// Module hooks. Node runs this file on a thread of its own.
import type { ResolveHook } from "node:module";

/** What the broker's own copy of a package goes by here, if it is one that plugins may borrow. */
export function lentAs(specifier: string): string | undefined {
  if (specifier === "tenon-sdk") return "#lent-sdk";
  return specifier === "zod" || specifier.startsWith("zod/") ? specifier : undefined;
}

/** A plugin's own copy always comes first. */
export const resolve: ResolveHook = async (specifier, context, nextResolve) => {
  try {
    return await nextResolve(specifier, context);
  } catch (error) {
    const lent = lentAs(specifier);
    if (!lent || (error as NodeJS.ErrnoException).code !== "ERR_MODULE_NOT_FOUND") throw error;
    return nextResolve(lent, { ...context, parentURL: import.meta.url });
  }
};
