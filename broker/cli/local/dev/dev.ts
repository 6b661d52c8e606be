import { AdminService } from "#gen/admin";
import type { TenonError } from "#sdk/errors";
import { Channel } from "#sdk/wire/channel";
import { brokerError } from "../../../base/errors.js";
import { currentHome, type Home, operatorAddress } from "../../../base/home/home.js";
import { runningDaemon } from "../../../base/home/pid-file.js";
import { deferred, unlessAborted } from "../../../base/waiting.js";
import { readManifest } from "../../../plugins/manifest/manifest.js";
import { startDaemon, stopDaemon } from "../../client/daemon-process.js";
import { withConsent } from "../../client/plugin.js";
import { reportFailure } from "../../terminal/failure.js";
import { interruptibly } from "../../terminal/interrupt.js";
import { note, print } from "../../terminal/output.js";
import type { YesOption } from "../../terminal/prompt.js";
import { Changes } from "./changes.js";
import { type DevLink, linkForDevelopment, restoreInstalled } from "./link.js";

interface DevOptions extends YesOption {
  readonly debug?: boolean;
}

interface Project extends DevOptions {
  readonly home: Home;
  readonly name: string;
  readonly source: string;
}

const MAX_FILES_NAMED = 3;

/** Runs the plugin at `source` in the home's daemon until interrupted, and then undoes all that it did. */
export async function develop(source: string, options: DevOptions): Promise<void> {
  const home = currentHome();
  const project = { ...options, home, source, name: readManifest(source).name };
  await interruptibly(async (signal) => {
    restoreInstalled(home, project.name);
    const ownsDaemon = !runningDaemon(home);
    if (ownsDaemon) {
      await startDaemon(home, {});
      note(`Started a daemon in ${home.root}`);
    }
    const daemon = new Channel(operatorAddress(home));
    let link: DevLink | undefined;
    try {
      const { plugins } = await daemon.stub(AdminService).listPlugins({});
      const installed = plugins.find(({ name }) => name === project.name);
      link = linkForDevelopment(home, { ...project, installed });
      await watch(project, signal);
      if (!ownsDaemon) await restoreDaemon(daemon, project.name, link);
    } finally {
      daemon.close();
      if (ownsDaemon) await stopDaemon(home);
      link?.undo();
    }
  });
}

/** Settles once interrupted, and throws if the daemon goes away. */
async function watch(project: Project, signal: AbortSignal): Promise<void> {
  // Closing it gives up a build that is under way, and ends debug mode.
  const daemon = new Channel(operatorAddress(project.home));
  const ended = new AbortController();
  try {
    if (project.debug) await unlessAborted(signal, enterDebugMode(daemon, project.name));
    const work = [showLog(daemon, project.name), reloadOnChange(daemon, project, ended.signal)];
    await unlessAborted(signal, Promise.race(work));
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    ended.abort();
    daemon.close();
  }
}

/** The mode lasts as long as this stream, which is left open until the channel closes. */
async function enterDebugMode(daemon: Channel, name: string): Promise<void> {
  const entered = deferred<void>();
  const hold = async (): Promise<void> => {
    for await (const _ of daemon.stub(AdminService).debugPlugin({ name })) entered.resolve();
  };
  await Promise.race([entered.promise, hold()]);
  note(`Debug mode: ${name} runs as one process, without health checks or deadlines`);
}

async function showLog(daemon: Channel, name: string): Promise<never> {
  const lost = (cause?: unknown): TenonError =>
    brokerError("CONNECTION_LOST", `The daemon has stopped, or no longer has ${name}`, { cause });
  try {
    for await (const { lines } of daemon.stub(AdminService).readPluginLog({ name, lines: 0, follow: true })) {
      // A build's output is shown as the reload's progress.
      const shown = lines.filter((line) => !/^\S+ build /.test(line));
      if (shown.length > 0) await print(shown.join("\n"));
    }
  } catch (error) {
    throw lost(error);
  }
  throw lost();
}

async function reloadOnChange(daemon: Channel, project: Project, signal: AbortSignal): Promise<never> {
  const { name, source } = project;
  const changes = new Changes(source);
  for (;;) {
    try {
      await withConsent(project, (acceptPermissions) =>
        daemon.stub(AdminService).reloadPlugin({ name, acceptPermissions }),
      );
    } catch (error) {
      signal.throwIfAborted();
      reportFailure(error);
    }
    changes.built();
    note(`Watching ${source}; Ctrl-C ends it`);
    const files = await changes.next(signal);
    const more = files.length > MAX_FILES_NAMED ? ` and ${files.length - MAX_FILES_NAMED} more` : "";
    note(`\nChanged: ${files.slice(0, MAX_FILES_NAMED).join(", ")}${more}`);
  }
}

/** Brings a daemon that goes on running back to what it ran before. */
async function restoreDaemon(
  daemon: Channel,
  name: string,
  { installed, isNew, undo }: DevLink,
): Promise<void> {
  const admin = daemon.stub(AdminService);
  if (installed && installed.state !== "available" && installed.state !== "failed") {
    undo();
    for await (const { body } of admin.reloadPlugin({ name, acceptPermissions: installed.permissions })) {
      if (body.case === "plugin") note(`${name} runs from ${body.value.path} again`);
    }
    return;
  }
  await (isNew ? admin.removePlugin({ name, keepData: true }) : admin.unloadPlugin({ name }));
  undo();
  // This makes the daemon look at the disk, and forget a plugin that has gone.
  await admin.listPlugins({});
  note(`Unloaded ${name}`);
}
