import type { MessageInitShape } from "@bufbuild/protobuf";
import {
  type AddPluginRequest,
  AdminService,
  type GetStatusResponse,
  type PluginEventSchema,
  type ReloadConfigResponseSchema,
  type SetPluginConfigRequest,
} from "#gen/admin";
import type { Config, ConfigChange } from "../../base/config/config.js";
import { invalidRequest } from "../../base/errors.js";
import { fieldChecker } from "../../base/schemas/fields.js";
import { aborted } from "../../base/waiting.js";
import { runCommand } from "../../plugins/commands.js";
import type { PluginHost } from "../../plugins/host.js";
import type { AddRequest, Installer } from "../../plugins/installer.js";
import type { Plugin } from "../../plugins/plugin.js";
import { describePlugin } from "../../plugins/status.js";
import type { Secrets } from "../../policy/secrets/secrets.js";
import type { Stacks } from "../../policy/stacks/stacks.js";
import { type Implementation, implement, type Send } from "../service.js";
import { type GovernanceDeps, governanceRpcs } from "./governance.js";
import { secretRpcs } from "./secrets.js";

interface AdminDeps extends GovernanceDeps {
  readonly host: PluginHost;
  readonly installer: Installer;
  readonly config: Config;
  readonly stacks: Stacks;
  readonly secrets: Secrets;
  status(): Promise<GetStatusResponse>;
  reload(): Promise<MessageInitShape<typeof ReloadConfigResponseSchema>>;
}

const LINES_PER_MESSAGE = 50;

const checkChanges = fieldChecker<SetPluginConfigRequest>({
  changes: { maxItems: 100, items: { properties: { key: { minLength: 1 } } } },
});

export function adminService(deps: AdminDeps): Implementation {
  const { host, installer, config, stacks, secrets, status, reload } = deps;
  const { catalog } = host;
  const { limits } = config;

  const reporting = async (
    send: Send<typeof PluginEventSchema>,
    work: (progress: (line: string) => void) => Promise<Plugin>,
  ): Promise<void> => {
    const plugin = await work((value) => send.ifKeepingUp({ body: { case: "progress", value } }));
    await send({ body: { case: "plugin", value: describePlugin(plugin, host) } });
  };

  return implement(AdminService, {
    getStatus: status,
    listPlugins: async () => {
      await catalog.scanAll();
      return { plugins: catalog.all().map((plugin) => describePlugin(plugin, host)) };
    },
    addPlugin: (request, { signal }, send) =>
      reporting(send, (progress) =>
        installer.add({ ...request, source: sourceOf(request) }, { signal, progress }),
      ),
    loadPlugin: ({ name }, _context, send) => reporting(send, (progress) => host.load(name, { progress })),
    reloadPlugin: ({ name, acceptPermissions }, _context, send) =>
      reporting(send, (progress) => host.reload(name, { progress, acceptPermissions })),
    updatePlugin: (request, { signal }, send) =>
      reporting(send, (progress) => installer.update(request, { signal, progress })),
    rollBackPlugin: (request, { signal }, send) =>
      reporting(send, (progress) => installer.rollBack(request, { signal, progress })),
    debugPlugin: async ({ name }, { signal }, send) => {
      const release = host.debugging.hold(required("name", name));
      try {
        await send({});
        await aborted(signal);
      } finally {
        release();
      }
    },
    unloadPlugin: async ({ name }) => ({ plugin: describePlugin(await host.unload(name), host) }),
    removePlugin: async ({ name, keepData }) => ({ keptPath: await installer.remove(name, { keepData }) }),
    readPluginLog: async ({ name, lines: count = 100, follow }, { signal }, send) => {
      const sendLines = (lines: string[], deliver: (message: { lines: string[] }) => unknown): void => {
        for (let start = 0; start < lines.length; start += LINES_PER_MESSAGE) {
          deliver({ lines: lines.slice(start, start + LINES_PER_MESSAGE) });
        }
      };
      const { log } = catalog.get(name);
      sendLines(await log.lastLines(count), send);
      if (!follow) return;
      const stop = log.newLines.add((lines) => sendLines(lines, send.ifKeepingUp));
      await aborted(signal);
      stop();
    },
    getPluginConfig: async ({ name }) => {
      config.refreshPlugins();
      const plugin = await catalog.lookUp(name);
      const manifest = plugin.readManifest();
      return {
        configJson: plugin.setup.configJson(manifest),
        schemaJson: manifest.configSchemaJson,
        violations: plugin.setup.violations(manifest),
        secrets: plugin.setup.secretOrigins(manifest),
      };
    },
    setPluginConfig: async (request) => {
      config.refreshPlugins();
      const plugin = await catalog.lookUp(request.name);
      await plugin.applySettings(plugin.setup.setConfig(plugin.readManifest(), changesOf(request)));
      return {};
    },
    ...secretRpcs(secrets, catalog),
    ...governanceRpcs(deps, catalog),
    reloadConfig: reload,
    runPluginCommand: async (request, { caller, signal }, send) => {
      const value = await runCommand(catalog.get(request.plugin), request, {
        origin: {
          caller,
          stackId: stacks.active,
          timeoutMs: limits.callTimeoutMs,
          timeoutKey: "limits.call_timeout",
        },
        terminal: {
          signal,
          write: (value) => send({ body: { case: "output", value } }),
          progress: (value) => send.ifKeepingUp({ body: { case: "progress", value } }),
        },
        limits,
      });
      await send({ body: { case: "exitCode", value } });
    },
  });
}

function sourceOf({ source }: AddPluginRequest): AddRequest["source"] {
  if (source.case && source.value) return source;
  throw invalidRequest("The request has no path or git_url, nor any other source");
}

function changesOf(request: SetPluginConfigRequest): ConfigChange[] {
  const { key, valueJson, changes } = request;
  if (changes.length === 0) return [{ key: required("key", key), valueJson }];
  checkChanges(request, {
    changes:
      key !== "" || valueJson !== undefined
        ? "cannot be given with key or value_json"
        : new Set(changes.map((change) => change.key)).size < changes.length && "has a key twice",
  });
  return changes;
}

function required(field: string, value: string): string {
  if (value) return value;
  throw invalidRequest(`The request has no ${field}`);
}
