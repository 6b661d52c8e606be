import { resolveLimits } from "../../base/config/limits.js";
import type { Home } from "../../base/home/home.js";
import { Sandboxes } from "../../plugins/sandbox/sandboxes.js";
import { checkConfig, checkManifests } from "./config.js";
import { checkDaemon } from "./daemon.js";
import { checkDatabase } from "./database.js";
import type { Finding } from "./finding.js";
import { checkHome } from "./home.js";
import { checkNode, checkPrograms, checkPython, checkSandbox } from "./toolchains.js";

/** Checks all that a daemon in this home needs, whether or not one is running, and changes nothing. */
export async function examine(home: Home): Promise<Finding[]> {
  const ofHome = checkHome(home);
  // What lies in a home that cannot be entered would only seem to be absent.
  if (ofHome.some(({ check, status }) => status === "fault" && check !== "space")) return ofHome;

  const { config, findings: ofConfig } = checkConfig(home);
  const daemon = await checkDaemon(home, (config?.limits ?? resolveLimits()).hookTimeoutMs);
  const ofDatabase = await checkDatabase(config?.database ?? home.databaseFile);
  const isNews = (finding: Finding): boolean =>
    !ofDatabase.some(({ message }) => message === finding.message);
  const basics = [...ofHome, ...ofConfig, ...ofDatabase, ...daemon.findings.filter(isNews), checkNode()];
  if (!config) return basics;

  const { manifests, findings: ofManifests } = checkManifests(home, config);
  // A daemon knows best how its plugins fare: its PATH and its variables need not be ours.
  const active = daemon.plugins?.filter(({ state }) => state === "active").map(({ name }) => name);
  const unproven = manifests.filter(({ name }) => !active?.includes(name));
  const sandboxes = new Sandboxes({ home, config });
  const confined = unproven.filter((manifest) => sandboxes.isolationOf(manifest.name, manifest) === "strict");
  return [
    ...basics,
    ...(await Promise.all([checkPython(config, unproven), checkSandbox(confined.map(({ name }) => name))])),
    ...checkPrograms(unproven),
    ...(daemon.plugins ? [] : ofManifests),
  ];
}
