// Adds, loads, reloads, updates and rollbacks. They are kept outside React, so that a long build goes on,
// and can be found again, while another page is shown.
import { type ReactNode, useCallback, useSyncExternalStore } from "react";
import { AdminService, type PluginEvent, type PluginStatus } from "#gen/admin";
import { TenonError } from "#sdk/errors";
import { invalidate } from "../../api/queries.js";
import { confirm } from "../../ui/confirm.js";
import { notifyDone, notifyFailure } from "../../ui/notify.js";
import { withConsent } from "./consent.js";
import { appendLines, type LogLine } from "./log-lines.js";
import { PermissionList } from "./permission-list.js";

/** The key of an add, whose plugin has no name until it is fetched. */
export const ADDING = "";

export type ChangeState =
  | { readonly name: "running"; readonly cancel: (() => void) | undefined }
  | { readonly name: "done"; readonly plugin: PluginStatus }
  | { readonly name: "declined" | "cancelled" }
  | { readonly name: "failed"; readonly error: TenonError };

export interface Change {
  /** Such as "Reload". */
  readonly title: string;
  readonly lines: readonly LogLine[];
  readonly state: ChangeState;
}

export interface ChangeRequest {
  readonly title: string;
  /** The daemon carries a load or a reload through, even if its caller leaves. */
  readonly canCancel: boolean;
  attempt(acceptPermissions: string[], signal: AbortSignal): AsyncIterable<PluginEvent>;
}

const changes = new Map<string, Change>();
/** Each view that shows a change, with its key. */
const watchers = new Map<() => void, string>();

function publish(key: string, change: Change | undefined): void {
  if (change) changes.set(key, change);
  else changes.delete(key);
  for (const watcher of [...watchers.keys()]) watcher();
}

export function useChange(key: string): Change | undefined {
  const subscribe = useCallback(
    (watcher: () => void) => {
      watchers.set(watcher, key);
      return () => watchers.delete(watcher);
    },
    [key],
  );
  return useSyncExternalStore(subscribe, () => changes.get(key));
}

export function dismissChange(key: string): void {
  publish(key, undefined);
}

export function dismissIfEnded(key: string): void {
  if (changes.get(key)?.state.name !== "running") dismissChange(key);
}

/** `key` is the plugin's name, or ADDING. Gives the plugin if the change was made. */
export async function runChange(
  key: string,
  { title, canCancel, attempt }: ChangeRequest,
): Promise<PluginStatus | undefined> {
  const cancelled = new AbortController();
  const running = { name: "running", cancel: canCancel ? () => cancelled.abort() : undefined } as const;
  let change: Change = { title, lines: [], state: running };
  publish(key, change);
  // Closing the tab would cancel it, or lose its result.
  const holdTab = (event: Event): void => event.preventDefault();
  addEventListener("beforeunload", holdTab);

  let plugin: PluginStatus | undefined;
  let state: ChangeState;
  try {
    plugin = await withConsent((accepted) => attempt(accepted, cancelled.signal), {
      onProgress(line) {
        change = { ...change, lines: appendLines(change.lines, [line]) };
        publish(key, change);
      },
      ask: (permissions) => askToGrant(key, permissions),
    });
    state = plugin ? { name: "done", plugin } : { name: "declined" };
  } catch (thrown) {
    state = cancelled.signal.aborted
      ? { name: "cancelled" }
      : { name: "failed", error: TenonError.from(thrown) };
  }
  removeEventListener("beforeunload", holdTab);
  await invalidate(AdminService);

  if (![...watchers.values()].includes(key)) {
    if (state.name === "failed") notifyFailure(`${title} of ${key || "a plugin"} failed`, state.error);
    if (plugin) notifyDone(`${title} of ${plugin.name} is done`);
  }
  // The output of an add is shown on the page of the plugin that it made.
  if (plugin) dismissChange(key);
  publish(plugin?.name ?? key, { ...change, state });
  return plugin;
}

function askToGrant(name: string, permissions: readonly string[]): Promise<boolean> {
  const body: ReactNode = (
    <>
      <p style={{ marginTop: 0 }}>This version of {name || "the plugin"} asks for more than it has now:</p>
      <PermissionList permissions={permissions} />
    </>
  );
  return confirm({ title: "Grant more permissions?", body, action: "Grant", destructive: false });
}
