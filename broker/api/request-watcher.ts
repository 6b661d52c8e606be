import type { Link } from "../plugins/runtime/link.js";

/** Hears of the requests that one process of a plugin makes of the broker. `plugin verify` judges them. */
export interface RequestWatcher {
  /** `callId` is the call that the plugin says the request is for. Each call of a tool is a "CallTool". */
  started(rpc: string, callId: string | undefined): void;
  failed(rpc: string, error: unknown): void;
}

const watchers = new WeakMap<Link, RequestWatcher>();

export function watchRequests(link: Link, watcher: RequestWatcher): void {
  watchers.set(link, watcher);
}

/** A client has no link, and so no watcher. */
export function watcherOf(link: Link | undefined): RequestWatcher | undefined {
  return link && watchers.get(link);
}
