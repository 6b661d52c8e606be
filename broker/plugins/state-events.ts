import type { Logger } from "pino";
import { recordEvents } from "../store/events.js";
import type { Store } from "../store/store.js";
import { withoutOutput } from "./process/output.js";
import type { State } from "./runtime/replica.js";

/** A state is in no table, so its event has a write of its own, which a plugin does not wait for. */
export function recordState(name: string, state: State, { store, log }: { store: Store; log: Logger }): void {
  const data = {
    plugin: name,
    state: state.name,
    reason: "reason" in state ? withoutOutput(state.reason) : "",
  };
  store
    .write((db) =>
      recordEvents(db, [{ type: "plugin.state", origin: { source: `plugin:${name}` }, stack: null, data }]),
    )
    .catch((err: unknown) => log.warn({ err, plugin: name }, "plugin_state_not_recorded"));
}
