import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import semver from "semver";
import { parse as parseToml } from "smol-toml";
import { decode } from "#decode";
import { messageOf } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { valueAt } from "../../base/json/values.js";
import type { Manifest } from "../manifest/manifest.js";

const STATED_IN = [
  ["package.json", "version"],
  ["pyproject.toml", "project.version"],
  ["pyproject.toml", "tool.poetry.version"],
  ["Cargo.toml", "package.version"],
] as const;

const PYTHON_VERSION =
  /^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(a|b|rc)[-_.]?(\d+))?(?:[-_.]?post(\d+))?(?:[-_.]?dev(\d+))?(?:\+.*)?$/;

/** The version that the plugin at `path` states: in its manifest, or else in its language's project file. */
export function statedVersion(path: string, manifest: Manifest | undefined): string | undefined {
  if (manifest?.version) return manifest.version;
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return undefined;
  for (const [file, key] of STATED_IN) {
    const version = valueAt(readProjectFile(join(path, file)), key.split("."));
    if (typeof version === "string" && version) return version;
  }
  return undefined;
}

/** Parses JSON or TOML. It is empty where there is no such file. */
export function readProjectFile(file: string): Record<string, unknown> {
  if (!existsSync(file) || !statSync(file).isFile()) return {};
  try {
    const text = decode(readFileSync(file), { isLenient: true });
    return Object(file.endsWith(".json") ? JSON.parse(text) : parseToml(text));
  } catch (error) {
    throw brokerError("INVALID_MANIFEST", `${file}: ${messageOf(error)}`);
  }
}

/** It knows semantic versions and Python's. Of any others, neither is lower. */
export function isLower(version: string, than: string): boolean {
  if (semver.valid(version) && semver.valid(than)) return semver.lt(version, than);
  const [left, right] = [version, than].map(sortKey);
  if (!left || !right) return false;
  const at = left.findIndex((part, index) => part !== right[index]);
  return at >= 0 && (left[at] ?? 0) < (right[at] ?? 0);
}

/** Orders as PEP 440 does: 1.0.dev1, 1.0a1, 1.0rc1, 1.0, 1.0.post1. */
function sortKey(version: string): number[] | undefined {
  const [, epoch = 0, release, phase, pre = 0, post, dev] = PYTHON_VERSION.exec(version) ?? [];
  if (!release) return undefined;
  const numbers = release.split(".");
  const isOnlyDev = dev !== undefined && post === undefined;
  const stage = phase ? ["a", "b", "rc"].indexOf(phase) : isOnlyDev ? -1 : 3;
  const padded = Array.from({ length: 8 }, (_, index) => numbers[index] ?? 0);
  return [epoch, ...padded, stage, pre, post ?? -1, dev ?? Infinity].map(Number);
}
