import type { Logger } from "pino";
import type { Hello } from "#gen/plugin";
import type { ToolRegistry } from "../../tools/registry.js";
import type { Gate } from "./gate.js";
import type { LaunchParts, LaunchPlan } from "./launch.js";
import type { PluginLog } from "./plugin-log.js";
import type { Offering } from "./registrations.js";
import type { Session, SessionParts } from "./session.js";
import type { PluginSetup, SetupParts } from "./setup.js";

/** Of a replica, or of a plugin. */
export type State =
  | { readonly name: "available" | "starting" | "stopping" }
  | { readonly name: "active"; readonly session: Session }
  | { readonly name: "restarting" | "failed"; readonly reason: string };

export interface SupervisorParts extends LaunchParts, SessionParts, SetupParts {
  readonly registry: ToolRegistry;
  readonly log: Logger;
}

/** What a plugin's replicas share. */
export interface Supervised {
  readonly name: string;
  readonly setup: PluginSetup;
  readonly log: PluginLog;
  readonly offering: Offering;
  readonly gate: Gate<Session>;
}

/** How to bring a plugin up. */
export interface Startup {
  /** Reads the manifest, builds, and waits for what the plugin depends on. */
  plan(signal: AbortSignal): Promise<LaunchPlan>;
  /** Throws to refuse the new process. */
  vet(hello: Hello): void;
}

/** Starts what has run before, with no build and no further checks. */
export function again(plan: LaunchPlan): Startup {
  return { plan: async () => plan, vet: () => {} };
}

const BEST_FIRST: readonly State["name"][] = ["active", "starting", "restarting", "stopping", "failed"];

/** A plugin is as well as the best of its replicas. */
export function bestOf(states: readonly State[]): State {
  const [best] = BEST_FIRST.flatMap((name) => states.filter((state) => state.name === name));
  return best ?? { name: "available" };
}
