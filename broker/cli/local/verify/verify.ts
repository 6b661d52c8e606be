import { TenonError } from "#sdk/errors";
import { PROTOCOL_VERSION } from "../../../base/version.js";
import type { PluginHost } from "../../../plugins/host.js";
import type { Plugin } from "../../../plugins/plugin.js";
import type { Task } from "../../../plugins/process/steps.js";
import type { Launch } from "../../../plugins/runtime/launch.js";
import { checksWith } from "./checks.js";
import { type CheckResult, type Finding, fault, resultOf, warning } from "./findings.js";
import { Probe, type ProbeOptions } from "./probe.js";

interface VerifyOptions extends Task, Omit<ProbeOptions, "onBadRequest"> {
  report(result: CheckResult): void;
}

const HELLO_RULE = `hello with the manifest's name, a semantic version and protocol_version ${PROTOCOL_VERSION}`;

/** The steps of a start, and what to do when one fails. */
const START_REMEDIES = {
  build: "Fix the cause above. The build runs in the plugin's folder, with no shell and few variables.",
  handshake: `Dial TENON_ADDRESS, open Attach with TENON_TOKEN, and first of all send one ${HELLO_RULE}.`,
  activate: "Answer activate with a registration. If it needs config or a secret, give --config or --secret.",
};

const REMEDIES_BY_REASON: Readonly<Record<string, string>> = {
  BROKER_VERSION: "Widen the manifest's requires, or upgrade Tenon.",
  DEPENDENCY: "Give the folder that holds what it depends on, already built, with --plugins DIR.",
  INVALID_CONFIG: "Give its config with --config KEY=VALUE.",
};

/** Holds a plugin that is installed, but not loaded, to the protocol. It reports each check that applies, once. */
export async function verifyPlugin(plugin: Plugin, host: PluginHost, options: VerifyOptions): Promise<void> {
  const { signal } = options;
  const redact = (text: string): string => plugin.setup.secrets.redact(text);
  // By problem, since a tool may make the same mistake in a loop.
  const badRequests = new Map<string, Finding>();
  const onBadRequest = (finding: Finding): void => void badRequests.set(finding.problem, finding);
  const checks = checksWith(() => [...badRequests.values()]);
  const unreported = new Set([...Object.keys(START_REMEDIES), ...Object.keys(checks)]);
  const report = (check: string, findings: readonly Finding[]): void => {
    const shown = findings.map((finding) => ({ ...finding, problem: redact(finding.problem) }));
    if (unreported.delete(check)) options.report(resultOf(check, shown));
  };

  let step: keyof typeof START_REMEDIES = "build";
  let probe: Probe | undefined;
  const start = async (launch: Launch): Promise<Probe> => {
    await probe?.stop();
    probe = new Probe(launch, plugin, { ...options, onBadRequest });
    step = "handshake";
    await launch.start(signal);
    report(
      step,
      launch.warnings.map((problem) => warning(problem, `Send ${HELLO_RULE}.`)),
    );
    step = "activate";
    await launch.activate(plugin.setup.context(launch.plan.manifest), signal);
    report(step, []);
    return probe;
  };

  try {
    const newLaunch = await host.prepare(plugin, options);
    report(step, []);
    let current: Probe | undefined;
    const restart = async (): Promise<Probe> => {
      current = await start(newLaunch());
      return current;
    };
    for (const [name, check] of Object.entries(checks)) {
      const findings = await check(current ?? (await restart()), restart);
      if (!findings) {
        unreported.delete(name);
        continue;
      }
      report(name, findings);
      // A process that failed may be stuck or gone, and the next check should not be blamed for that.
      if (resultOf(name, findings).outcome === "failed" || name === "deactivate") current = undefined;
    }
  } catch (thrown) {
    signal.throwIfAborted();
    const { message, reason } = TenonError.from(thrown);
    if (unreported.has(step))
      report(step, [fault(message, REMEDIES_BY_REASON[reason] ?? START_REMEDIES[step])]);
    else {
      const [next = step] = unreported;
      const remedy = "A plugin must start again from whatever its last run left in its data directory.";
      report(next, [fault(`It did not start a second time: ${message}`, remedy)]);
    }
    for (const check of unreported) options.report({ check, outcome: "skipped", findings: [] });
  } finally {
    await probe?.stop();
  }
}
