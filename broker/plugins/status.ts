import { create, toJsonString } from "@bufbuild/protobuf";
import {
  type GetStatusResponse,
  GetStatusResponseSchema,
  type InstalledPackage,
  InstalledPackageSchema,
  type PluginStatus,
  PluginStatusSchema,
  type ReplicaStatus,
  ReplicaStatusSchema,
} from "#gen/admin";
import type { PluginHealth } from "#gen/plugin";
import { Code, TenonError } from "#sdk/errors";
import type { Limits } from "../base/config/limits.js";
import { readInput } from "../base/schemas/input.js";
import { describeViolations } from "../base/schemas/schema.js";
import type { PluginHost } from "./host.js";
import { type History, versionOf } from "./install/history.js";
import { describeOrigin } from "./install/origin.js";
import type { Plugin } from "./plugin.js";
import type { Redact } from "./runtime/redaction.js";
import type { Replica } from "./runtime/replica.js";

/** One plugin must not make the whole status too large for a client. */
export const MAX_PART_LENGTH = 64 * 1024;
const MAX_REPLICA_TEXT_LENGTH = 4096;
const MAX_WARNINGS = 50;

/** What the broker knows of a plugin without asking it. */
export function describePlugin(plugin: Plugin, host: PluginHost): PluginStatus {
  const { state, hello, idle, session, sessions, processes, restarts } = plugin.supervisor;
  const { toolIds, warnings } = plugin.registrations.report();
  const redact = (text: string): string => plugin.setup.secrets.redact(text).slice(0, MAX_PART_LENGTH);
  const healths = sessions.flatMap(({ watchdog }) => watchdog.health ?? []);
  const launchWarnings = new Set(sessions.flatMap(({ launch }) => launch.warnings));
  const manifest = session ? undefined : (idle?.manifest ?? plugin.tryReadManifest());
  const runningIsolation = session?.launch.plan.confinement ? "strict" : "none";
  return create(PluginStatusSchema, {
    name: plugin.name,
    state: state.name,
    reason: "reason" in state ? redact(state.reason) : "",
    origin: plugin.origin,
    path: plugin.path,
    version: hello?.version,
    description: hello?.description,
    capabilities: hello?.capabilities,
    permissions: [...(manifest ? host.permissionsOf(manifest) : (session?.launch.plan.permissions ?? []))],
    sandbox: session ? runningIsolation : host.sandboxes.isolationOf(plugin.name, manifest),
    pid: session?.launch.pid,
    restarts,
    health: shownHealth(healths.find(({ healthy }) => !healthy) ?? healths[0], redact),
    replicas: processes.some(({ number }) => number)
      ? processes.map((replica) => describeReplica(replica, redact)).sort((a, b) => a.number - b.number)
      : [],
    installed: describePackage(host.historyOf(plugin)),
    debugging: host.debugging.isOn(plugin.name),
    tools: toolIds,
    commands: [...plugin.registrations.commands],
    warnings: [...launchWarnings, ...warnings].slice(0, MAX_WARNINGS).map(redact),
  });
}

function describePackage(history: History | undefined): InstalledPackage | undefined {
  if (!history?.current.receipt) return undefined;
  const { origin, digest, resolved, signer } = history.current.receipt;
  const previousVersion = history.previous && versionOf(history.previous);
  return create(InstalledPackageSchema, {
    origin: describeOrigin(origin),
    digest,
    resolved,
    signer,
    previousVersion,
  });
}

function describeReplica(replica: Replica, redact: Redact): ReplicaStatus {
  const { number = 1, state, session, latest, restarts, lane } = replica;
  const brief = (text: string): string => redact(text).slice(0, MAX_REPLICA_TEXT_LENGTH);
  return create(ReplicaStatusSchema, {
    number,
    state: state.name,
    reason: "reason" in state ? brief(state.reason) : "",
    pid: session || state.name === "stopping" ? latest?.pid : undefined,
    restarts,
    health: shownHealth(session?.watchdog.health, brief),
    runningCalls: lane.running.size,
  });
}

function shownHealth(health: PluginHealth | undefined, redact: Redact): PluginHealth | undefined {
  return (
    health && {
      ...health,
      message: redact(health.message),
      detailsJson: validJsonOrEmpty(redact(health.detailsJson)),
    }
  );
}

/** Adds each plugin's entry to the broker's own status, after asking all plugins in parallel. */
export async function withPlugins(
  own: GetStatusResponse,
  host: PluginHost,
  limits: Limits,
): Promise<GetStatusResponse> {
  await host.catalog.scanAll();
  const plugins = await Promise.all(host.catalog.all().map((plugin) => askPlugin(plugin, own, host, limits)));
  return { ...own, plugins, warnings: [...own.warnings, ...host.catalog.warnings] };
}

async function askPlugin(
  plugin: Plugin,
  own: GetStatusResponse,
  host: PluginHost,
  limits: Limits,
): Promise<PluginStatus> {
  const { session, sessions } = plugin.supervisor;
  if (!session) return describePlugin(plugin, host);
  const shown = {
    ...own,
    models: undefined,
    database: "",
    stacks: own.stacks.filter(({ active }) => active),
    plugins: [describePlugin(plugin, host)],
  };
  const [part] = await Promise.all([
    session
      .onStatus(toJsonString(GetStatusResponseSchema, shown, { useProtoFieldName: true }))
      .then((json) => checkPart(plugin.setup.secrets.redactJson(json), limits))
      .catch((error: unknown) => TenonError.from(error)),
    ...sessions.map(({ watchdog }) => watchdog.check(limits.hookTimeoutMs)),
  ]);
  const status = describePlugin(plugin, host);
  if (typeof part === "string") status.statusJson = part;
  else if (part.code !== Code.Unimplemented) {
    status.warnings.push(
      `OnStatus failed: ${plugin.setup.secrets.redact(part.message).slice(0, MAX_PART_LENGTH)}`,
    );
  }
  return status;
}

export function checkPart(json: string, { maxJsonDepth }: Pick<Limits, "maxJsonDepth">): string {
  if (json.length > MAX_PART_LENGTH)
    throw new Error(`its answer is longer than ${MAX_PART_LENGTH} characters`);
  const read = readInput(json || "{}", maxJsonDepth);
  if (Array.isArray(read)) throw new Error(describeViolations(read));
  return read.json;
}

/** Clients rely on every *_json field to hold valid JSON. */
function validJsonOrEmpty(json: string): string {
  try {
    return json && checkPart(json, { maxJsonDepth: 32 });
  } catch {
    return "";
  }
}
