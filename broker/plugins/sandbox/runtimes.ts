// What every sandbox may read. All of it comes from the daemon's own installation and environment.
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join } from "node:path";
import { isWithin } from "../../base/paths.js";
import { PACKAGE_ROOT } from "../../base/version.js";
import { findProgram } from "./bubblewrap.js";

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/sys/devices/system/cpu"];
/** /etc also holds passwords and keys, so only these are given. */
const SETTINGS = new RegExp(
  `^(${[
    "alternatives|ld\\.so\\..+|os-release|debian_version|localtime|timezone|locale\\.alias|mime\\.types|fonts",
    "passwd|group|hosts|services|protocols|(nsswitch|resolv|host|gai)\\.conf",
    "ca-certificates|crypto-policies|python3.*|java.*|perl",
  ].join("|")})$`,
);
/**
 * Where Debian, Alpine, Red Hat and SUSE keep the trusted authorities and OpenSSL's settings. Their parent folders
 * also hold private keys.
 */
const CERTIFICATES = [
  ...below("etc/ssl", ["certs", "cert.pem", "ca-bundle.pem", "openssl.cnf"]),
  ...below("etc/pki/tls", ["certs", "cert.pem", "openssl.cnf", "openssl.d", "fips_local.cnf"]),
  ...below("etc/pki", ["ca-trust", "java/cacerts", "trust"]),
  "var/lib/ca-certificates",
];
const CERTIFICATE_SETTING =
  /^(SSL_CERT_(FILE|DIR)|.*_CA_(CERTS|BUNDLE)|GIT_SSL_CAINFO|.*_SSL_ROOTS_FILE_PATH)$/;
const TENON = [
  "package.json",
  "node_modules",
  "dist/hosts",
  "dist/lent-sdk.js",
  "plugins/mcp",
  "plugins/programs",
  "sdk-ts",
  "sdk-py/src",
  "sdk-go",
];
const PYENV = ["bin", "libexec", "plugins", "pyenv.d", "shims", "version", "versions"];

/** For each program that may be installed outside the system's folders, what it needs beside itself. */
const TOOLCHAINS: Record<string, (program: string) => string[]> = {
  node: nodeInstallation,
  python3: pythonOnPath,
  python: pythonOnPath,
  uv: () => [],
  uvx: () => [],
  go: (program) => installationWith(program, "pkg/tool"),
  cargo: (program) => [...below(dirname(program), ["rustc", "rustup"]), rustupHome()],
  java: (program) => installationWith(program, "lib/modules"),
  mvn: (program) => installationWith(program, "bin/m2.conf"),
};

export function systemPaths(): string[] {
  const settings = readdirSync("/etc").filter((name) => SETTINGS.test(name));
  return [
    ...SYSTEM,
    ...below("/etc", settings),
    ...certificatePaths("/"),
    ...pathsInEnvironment(CERTIFICATE_SETTING),
  ];
}

export function certificatePaths(root: string): string[] {
  return below(root, CERTIFICATES);
}

/** Tenon's hosts and libraries, and the toolchains on the PATH, unless those are in the plugin's own `code`. */
export function runtimePaths(code: string): string[] {
  // Where Tenon is a project's dependency, its libraries lie beside it.
  const hoisted = /^.*?\/node_modules(?=\/)/.exec(PACKAGE_ROOT) ?? [];
  const toolchains = Object.entries(TOOLCHAINS).flatMap(([name, needs]) => {
    const program = findProgram(name);
    return program && !isWithin(code, realpathSync(dirname(program))) ? [program, ...needs(program)] : [];
  });
  return [...below(PACKAGE_ROOT, TENON), ...hoisted, ...nodeInstallation(process.execPath), ...toolchains];
}

/** Only these folders are given, since the whole prefix may be ~/.local. */
export function pythonInstallation(prefix: string): string[] {
  return below(prefix, ["lib", "lib64", "include", "ssl", "pyvenv.cfg"]);
}

/** The absolute paths in those of the daemon's variables whose names match. */
export function pathsInEnvironment(names: RegExp): string[] {
  return Object.entries(process.env)
    .flatMap(([name, value = ""]) => (names.test(name) ? [value, ...value.split(/\s+/)] : []))
    .filter(isAbsolute);
}

export function rustupHome(): string {
  return process.env.RUSTUP_HOME ?? join(homedir(), ".rustup");
}

function nodeInstallation(program: string): string[] {
  return [program, ...below(prefixOf(realpathSync(program)), ["bin/npm", "bin/npx", "lib", "include/node"])];
}

function pythonOnPath(program: string): string[] {
  if (basename(dirname(program)) === "shims") return below(prefixOf(program), PYENV);
  return [program, realpathSync(program)].map(prefixOf).flatMap(pythonInstallation);
}

/** The program's whole prefix, if `marker` shows that the prefix is this toolchain's own. */
function installationWith(program: string, marker: string): string[] {
  const root = prefixOf(realpathSync(program));
  return existsSync(join(root, marker)) ? [root] : [];
}

function prefixOf(program: string): string {
  return dirname(dirname(program));
}

function below(dir: string, names: readonly string[]): string[] {
  return names.map((name) => join(dir, name));
}
