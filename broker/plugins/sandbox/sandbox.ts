import { existsSync, lstatSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { SandboxPaths } from "../../base/config/config-schema.js";
import { brokerError } from "../../base/errors.js";
import type { Home } from "../../base/home/home.js";
import { isWithin } from "../../base/paths.js";
import { PACKAGE_ROOT } from "../../base/version.js";
import { MANIFEST_FILE } from "../manifest/manifest.js";
import { PROJECT_FILES } from "../manifest/python-project.js";
import type { Confinement } from "./bubblewrap.js";
import { pathsInEnvironment, runtimePaths, rustupHome, systemPaths } from "./runtimes.js";

export interface SandboxPlan {
  readonly name: string;
  readonly home: Home;
  /** The plugin's folder, or its single file. */
  readonly code: string;
  readonly dataDir: string;
  /** The home folder of its builds and installs, with their caches. No other plugin uses it. */
  readonly buildDir: string;
  readonly network: boolean;
  /** The paths that config.yaml adds. */
  readonly paths: SandboxPaths;
  /** The file of `secret_key`, if that is one. */
  readonly keyFile: string | undefined;
}

interface Access {
  readonly read?: readonly string[];
  readonly write?: readonly string[];
}

/** These say what a folder's plugin is called and what it may do, so the plugin must not rewrite them. */
const DEFINING_FILES = [MANIFEST_FILE, ...PROJECT_FILES];
const PIP_PATHS = /^PIP_(CONFIG_FILE|CERT|FIND_LINKS|CONSTRAINT)$/;
/** These variables name paths that do not exist inside the sandbox. */
const OUTSIDE_PATHS = /^(TMP|TEMP|CARGO_HOME|XDG_.+|NETRC|SSH_AUTH_SOCK|PIP_CACHE_DIR)$/;

/** What one plugin can reach, at each stage of its life. */
export class Sandbox {
  readonly #plan: SandboxPlan;
  readonly #code: string;
  readonly #hidden: readonly string[];

  constructor(plan: SandboxPlan) {
    const { root, cacheDir, socketDir, keysDir } = plan.home;
    const { read, write } = plan.paths;
    // Only a folder that exists can be hidden, and a key may be made while the plugin runs.
    if ([plan.code, ...read, ...write].some((path) => isWithin(path, keysDir)))
      mkdirSync(keysDir, { recursive: true, mode: 0o700 });
    this.#plan = plan;
    this.#code = realpathSync(plan.code);
    this.#hidden = [homedir(), root, cacheDir, socketDir, keysDir, plan.keyFile ?? keysDir, PACKAGE_ROOT]
      .filter(existsSync)
      .map((path) => realpathSync(path));
    if (this.#hidden.includes(this.#code))
      throw this.#refusal(
        `its folder is ${this.#code}, which the sandbox has to hide. Give it a folder of its own`,
      );
    const link = this.#inFolder(DEFINING_FILES).find((file) => lstatSync(file).isSymbolicLink());
    if (link) throw this.#refusal(`${link} is a symbolic link. Put the file itself there`);
  }

  /** Confines the plugin's own process, which may also read the paths in `runtime`. */
  forRunning(runtime: readonly string[]): Confinement {
    const { home, dataDir, network, paths } = this.#plan;
    const access = { read: [...runtime, home.pluginSocket], write: [dataDir, ...paths.write] };
    return this.#confinement(access, dataDir, network);
  }

  /** Confines probe.py, since the plugin's install may have put code in the environment that it inspects. */
  forProbing(read: readonly string[]): Confinement {
    return this.#confinement({ read }, "/tmp", false);
  }

  /** Runs a build or an install. It may download, so it sees neither the plugin's data nor the broker. */
  async runBuild(
    { read = [], write = [], inPlace }: Access & { readonly inPlace: boolean },
    run: (confinement: Confinement) => Promise<void>,
  ): Promise<void> {
    const { buildDir, name } = this.#plan;
    // A build could uncover a hidden folder by moving it.
    const enclosed = inPlace && this.#hidden.find((path) => isWithin(this.#code, path));
    if (enclosed) throw this.#refusal(`its build would write to a folder that holds ${enclosed}`);
    const readOnly = this.#inFolder([...DEFINING_FILES, ".git"]).filter(
      (path) => !lstatSync(path).isSymbolicLink(),
    );
    const access = {
      read: [...read, ...readOnly, "/etc/pip.conf", "/etc/maven", ...pathsInEnvironment(PIP_PATHS)],
      write: [...write, buildDir, ...(inPlace ? [this.#code] : [])],
    };
    // A read-only manifest overrides the other files, so new ones matter only where there is none.
    const watched = inPlace && !readOnly.includes(join(this.#code, MANIFEST_FILE)) ? DEFINING_FILES : [];
    let added: string[] = [];
    await run(this.#confinement(access, buildDir, true)).finally(() => {
      added = this.#inFolder(watched).filter((path) => !readOnly.includes(path));
      for (const path of added) rmSync(path, { recursive: true, force: true });
    });
    if (added.length > 0)
      throw brokerError(
        "BUILD_FAILED",
        `The install of ${name} wrote ${added.join(", ")}, which a sandboxed install may not create`,
      );
  }

  #confinement({ read = [], write = [] }: Access, homeDir: string, network: boolean): Confinement {
    const { code, paths } = this.#plan;
    const dropped = Object.keys(process.env).filter((name) => OUTSIDE_PATHS.test(name));
    mkdirSync(homeDir, { recursive: true, mode: 0o700 });
    return {
      read: [...systemPaths(), ...runtimePaths(this.#code), code, ...paths.read, ...read],
      write,
      hide: this.#hidden,
      network,
      env: {
        ...Object.fromEntries(dropped.map((name) => [name, undefined])),
        HOME: homeDir,
        TMPDIR: "/tmp",
        // By this a plugin can tell that a missing file may only be hidden.
        TENON_SANDBOX: "strict",
        RUSTUP_HOME: rustupHome(),
        // Java takes the home folder from the user's account, and not from HOME.
        MAVEN_OPTS: `${process.env.MAVEN_OPTS ?? ""} -Duser.home=${homeDir}`,
      },
    };
  }

  /** The paths of those names that exist in the plugin's folder, broken links included. */
  #inFolder(names: readonly string[]): string[] {
    if (!lstatSync(this.#code).isDirectory()) return [];
    const paths = names.map((name) => join(this.#code, name));
    return paths.filter((path) => lstatSync(path, { throwIfNoEntry: false }));
  }

  #refusal(why: string): Error {
    return brokerError("SANDBOX_REFUSED", `${this.#plan.name} cannot run in the sandbox: ${why}`);
  }
}
