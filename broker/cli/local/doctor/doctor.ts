import { existsSync } from "node:fs";
import { messageOf } from "#sdk/errors";
import { Config } from "../../../base/config/config.js";
import { resolveLimits } from "../../../base/config/limits.js";
import { type Finding, fault, ok, warning } from "../../../base/finding.js";
import type { Home } from "../../../base/home/home.js";
import { tlsFor } from "../../../base/network/endpoint.js";
import { discover, pluginDirs } from "../../../plugins/manifest/discovery.js";
import { checkRequires, type Manifest, readManifest } from "../../../plugins/manifest/manifest.js";
import { PluginSecrets } from "../../../plugins/runtime/secrets.js";
import { Sandboxes } from "../../../plugins/sandbox/sandboxes.js";
import { compileRules } from "../../../policy/rules/rules.js";
import { inspectDatabase } from "../../../store/store.js";
import { checkDaemon, checkLastStart, checkLoading } from "./daemon.js";
import { checkHome } from "./home.js";
import { checkNode, checkPrograms, checkPython, checkSandbox } from "./toolchains.js";

/** Checks all that a daemon in this home needs, whether or not one is running, and changes nothing. */
export async function examine(home: Home): Promise<Finding[]> {
  const ofHome = checkHome(home);
  // If the home cannot be read, the other checks would wrongly report its files as missing.
  if (ofHome.some(({ check, status }) => status === "fault" && check !== "space")) return ofHome;

  const { config, findings: ofConfig } = await checkConfig(home);
  const daemon = await checkDaemon(home, (config?.limits ?? resolveLimits()).hookTimeoutMs);
  const cannotLoad = await checkLoading(home);
  // Inspecting the database would load the same libraries into this process.
  const ofDatabase = cannotLoad ? [] : await inspectDatabase(config?.database ?? home.databaseFile);
  const isUnreported = (finding: Finding): boolean =>
    !ofDatabase.some(({ message }) => message === finding.message);
  const basics = [
    ...ofHome,
    ...ofConfig,
    ...(cannotLoad ? [cannotLoad] : checkLastStart(home)),
    ...ofDatabase,
    ...daemon.findings.filter(isUnreported),
    checkNode(),
  ];
  if (!config) return basics;

  const { manifests, findings: ofManifests } = checkManifests(home, config);
  // Plugins that a daemon is running are not checked, since its PATH and variables may differ from ours.
  const active = daemon.plugins?.filter(({ state }) => state === "active").map(({ name }) => name);
  const notRunning = manifests.filter(({ name }) => !active?.includes(name));
  const sandboxes = new Sandboxes({ home, config });
  const confined = notRunning.filter(
    (manifest) => sandboxes.isolationOf(manifest.name, manifest) === "strict",
  );
  return [
    ...basics,
    ...(await Promise.all([checkPython(config, notRunning), checkSandbox(confined.map(({ name }) => name))])),
    ...checkPrograms(notRunning),
    ...(daemon.plugins ? [] : ofManifests),
  ];
}

async function checkConfig(home: Home): Promise<{ findings: Finding[]; config?: Config }> {
  const file = home.configFile;
  try {
    const config = Config.load(home);
    await compileRules(config.rules);
    const sound = ok(
      "config",
      existsSync(file) ? `${file} is valid` : "There is none, so the defaults apply",
    );
    return { findings: [sound, ...checkTls(config)], config };
  } catch (error) {
    const remedy = "Correct the file. The daemon cannot start, nor plugins be checked, until then";
    return { findings: [fault("config", messageOf(error), remedy)] };
  }
}

function checkTls({ tls }: Config): Finding[] {
  try {
    tlsFor({ host: "localhost", port: 0 }, tls);
    return [];
  } catch (error) {
    return [
      fault("config", messageOf(error), "Name readable PEM files, with a key that fits the certificate"),
    ];
  }
}

/** The plugins that a start would load, by their files alone: none of their code is run. */
function checkManifests(home: Home, config: Config): { findings: Finding[]; manifests: Manifest[] } {
  const dirs = pluginDirs([...[home.pluginsDir].filter(existsSync), ...config.pluginDirs]);
  const { found, warnings } = discover(dirs, []);
  const findings = warnings.map((text) => warning("plugins", text, "Fix or remove what it names"));
  const manifests: Manifest[] = [];
  for (const { name, path } of found.filter(({ name }) => config.plugin(name).enabled !== false)) {
    try {
      const manifest = readManifest(path);
      checkRequires(manifest);
      manifests.push(manifest);
    } catch (error) {
      const remedy = `Fix the plugin, or set plugins.${name}.enabled to false in config.yaml`;
      findings.push(fault("plugins", `${name} cannot be loaded: ${messageOf(error)}`, remedy));
    }
    try {
      new PluginSecrets().resolve(config.plugin(name));
    } catch (error) {
      // Only a warning, since a service manager may give the daemon variables and files that we lack.
      findings.push(warning("plugins", `${name}: ${messageOf(error)}`, "See that the daemon will have it"));
    }
  }
  return { findings, manifests };
}
