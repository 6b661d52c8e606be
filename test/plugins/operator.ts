// What an operator does to a broker's plugins, and sees of them.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { identify } from "../../broker/base/processes.js";
import { journal } from "../support/raw-plugins.js";

async function outcome(events) {
  const progress = [];
  for await (const { body } of events) {
    if (body.case === "plugin") return { ...body.value, progress };
    progress.push(body.value);
  }
}

export const load = (broker, name) => outcome(broker.admin.loadPlugin({ name }));
export const unload = (broker, name) => broker.admin.unloadPlugin({ name });
export const reload = (broker, name, request = {}) =>
  outcome(broker.admin.reloadPlugin({ name, ...request }));
export const add = (broker, path, request = {}, options = {}) =>
  outcome(broker.admin.addPlugin({ source: { case: "path", value: path }, ...request }, options));
export const update = (broker, name, request = {}) =>
  outcome(broker.admin.updatePlugin({ name, ...request }));
export const rollBack = (broker, name) => outcome(broker.admin.rollBackPlugin({ name }));

/** Writes a plugin's files into the home and loads it. */
export function install(broker, files) {
  broker.write(files);
  return load(broker, Object.keys(files)[0].split("/")[1]);
}

export async function logOf(broker, name) {
  const lines = [];
  for await (const part of broker.admin.readPluginLog({ name, lines: 10_000 })) lines.push(...part.lines);
  return lines.join("\n");
}

export const isAlive = (pid) => identify(pid) !== undefined;
export const inHome = (broker, path) => existsSync(join(broker.home.root, path));
export const noted = (broker, name, event) => expect.poll(() => journal(broker, name)).toContain(event);
export const reaches = (broker, name, status) => expect.poll(() => broker.plugin(name)).toMatchObject(status);

/** For a process that only the daemon under test would end. */
export function killAfterTest(pid) {
  const { started } = identify(pid);
  onTestFinished(() => void (identify(pid)?.started === started && process.kill(pid, "SIGKILL")));
}

/** A script for a plugin that nothing short of SIGKILL ends. */
export const STUBBORN = `process.on("SIGTERM", () => {}); plugin.onEnd = () => {};`;
export const version = (text) => `plugin.hello.version = "${text}";`;
