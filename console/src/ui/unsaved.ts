import { useBlocker } from "@tanstack/react-router";
import { useCallback, useEffect } from "react";
import { confirm } from "./confirm.js";

let unsavedCount = 0;

export function confirmDiscard(): Promise<boolean> {
  return confirm({ title: "Discard your changes?", body: "They have not been saved.", action: "Discard" });
}

/** Asks only if any view has unsaved work. */
export async function mayDiscardWork(): Promise<boolean> {
  return unsavedCount === 0 || confirmDiscard();
}

/**
 * Asks before a link, the Back button, a reload or signing out loses the work. A change of search params
 * alone passes. To leave just after saving, navigate with `ignoreBlocker: true`.
 */
export function useUnsavedGuard(isUnsaved: boolean): void {
  useEffect(() => {
    unsavedCount += Number(isUnsaved);
    return () => {
      unsavedCount -= Number(isUnsaved);
    };
  }, [isUnsaved]);
  type Place = { readonly pathname: string };
  const shouldBlockFn = useCallback(
    async ({ current, next }: { current: Place; next: Place }) =>
      current.pathname !== next.pathname && !(await confirmDiscard()),
    [],
  );
  useBlocker({ shouldBlockFn, disabled: !isUnsaved });
}
