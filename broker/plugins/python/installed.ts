import { statSync } from "node:fs";
import { messageOf } from "#sdk/errors";
import { NAME_PATTERN, NAME_RULE } from "../../base/names.js";
import { type InstalledEntryPoint, pluginName } from "../manifest/python-project.js";
import type { StepDeps } from "../process/steps.js";
import { DEFAULT_INTERPRETER, inspect } from "./interpreter.js";

/** A status request may wait this long for Python. The result is kept, so the next one does not. */
const INSPECT_TIMEOUT_MS = 20_000;

/** The plugins that are installed in the configured interpreter as entry points. */
export class InstalledPlugins {
  /** The entry points that the last refresh found, less those whose names are not valid for a plugin. */
  entryPoints: readonly InstalledEntryPoint[] = [];
  warnings: readonly string[] = [];
  readonly #configured: string | undefined;
  readonly #deps: StepDeps;
  #siteDirs: readonly string[] = [];
  #seen: string | undefined;
  #refreshing: Promise<void> | undefined;

  constructor(configured: string | undefined, deps: StepDeps) {
    this.#configured = configured;
    this.#deps = deps;
  }

  /** Runs Python the first time, and after that only if packages have come or gone, or with `force`. */
  async refresh({ force }: { force: boolean }): Promise<void> {
    if (!this.#refreshing && !force && this.#seen === this.#fingerprint()) return;
    this.#refreshing ??= this.#ask().finally(() => {
      this.#refreshing = undefined;
    });
    await this.#refreshing;
  }

  async #ask(): Promise<void> {
    try {
      const program = this.#configured ?? DEFAULT_INTERPRETER;
      const interpreter = await inspect(program, AbortSignal.timeout(INSPECT_TIMEOUT_MS), this.#deps);
      const points = interpreter.entryPoints.map((point) => ({ ...point, name: pluginName(point.name) }));
      this.#siteDirs = interpreter.siteDirs;
      this.entryPoints = points.filter(({ name }) => NAME_PATTERN.test(name));
      this.warnings = points
        .filter(({ name }) => !NAME_PATTERN.test(name))
        .map(({ name, path }) => `${path}: "${name}" cannot be a plugin's name: use ${NAME_RULE}`);
    } catch (error) {
      this.entryPoints = [];
      // Without `python` in config.yaml, the user may not want Python at all, so this is no warning.
      this.warnings = this.#configured ? [`No entry points can be listed. ${messageOf(error)}`] : [];
    }
    this.#seen = this.#fingerprint();
  }

  #fingerprint(): string {
    return this.#siteDirs.map((dir) => statSync(dir, { throwIfNoEntry: false })?.mtimeMs).join();
  }
}
