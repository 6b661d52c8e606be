import { existsSync } from "node:fs";
import { chmod, mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Config } from "../../base/config/config.js";
import type { Isolation } from "../../base/config/config-schema.js";
import { brokerError } from "../../base/errors.js";
import type { Home } from "../../base/home/home.js";
import type { Manifest } from "../manifest/manifest.js";
import { sandboxProblem } from "./bubblewrap.js";
import { Sandbox, type SandboxPlan } from "./sandbox.js";

/** Marks a plugin whose manifest has asked for the sandbox, so that a later manifest cannot take that back. */
const REQUIRED = "required";

/** Decides which plugins run in the sandbox, and keeps what it needs for each. */
export class Sandboxes {
  readonly #home: Home;
  readonly #config: Config;
  #works = false;

  constructor({ home, config }: { home: Home; config: Config }) {
    this.#home = home;
    this.#config = config;
  }

  /** Only `plugins.<name>.sandbox` in config.yaml can exempt a plugin from the sandbox. */
  isolationOf(name: string, manifest: Manifest | undefined): Isolation {
    const asked = this.#config.sandbox === "strict" || manifest?.sandbox === "strict";
    const isStrict = asked || existsSync(join(this.#dirOf(name), REQUIRED));
    return this.#config.plugin(name).sandbox ?? (isStrict ? "strict" : "none");
  }

  /** Returns undefined for a plugin that is not sandboxed. Throws if it has to be, and the sandbox does not work. */
  async open(
    manifest: Manifest,
    { code, dataDir, network }: Pick<SandboxPlan, "code" | "dataDir" | "network">,
  ): Promise<Sandbox | undefined> {
    const { name } = manifest;
    const dir = this.#dirOf(name);
    if (this.isolationOf(name, manifest) === "none") return undefined;
    await mkdir(dir, { recursive: true, mode: 0o700 });
    const problem = this.#works ? undefined : await sandboxProblem();
    if (problem) throw brokerError("SANDBOX_UNAVAILABLE", `${name} must run in the sandbox, but ${problem}`);
    this.#works = true;
    return new Sandbox({
      name,
      home: this.#home,
      code,
      dataDir,
      buildDir: join(dir, "build"),
      network,
      keyFile: this.#config.secretKeyFile,
      paths: this.#config.plugin(name).sandboxPaths,
    });
  }

  /** Keeps the plugin in the sandbox from now on, if this manifest asks for it. */
  async remember(manifest: Manifest): Promise<void> {
    const { name, sandbox } = manifest;
    if (sandbox !== "strict" || this.isolationOf(name, manifest) === "none") return;
    await mkdir(this.#dirOf(name), { recursive: true, mode: 0o700 });
    await writeFile(join(this.#dirOf(name), REQUIRED), "");
  }

  async remove(name: string): Promise<void> {
    const dir = this.#dirOf(name);
    if (existsSync(dir)) await makeWritable(dir);
    await rm(dir, { recursive: true, force: true });
  }

  #dirOf(name: string): string {
    return join(this.#home.root, "sandboxes", name);
  }
}

/** Go makes the folders of its cache read-only, and nothing can be deleted from those. */
async function makeWritable(dir: string): Promise<void> {
  await chmod(dir, 0o700);
  for (const entry of await readdir(dir, { withFileTypes: true })) {
    if (entry.isDirectory()) await makeWritable(join(dir, entry.name));
  }
}
