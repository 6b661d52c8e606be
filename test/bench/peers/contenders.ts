// Installs the peers from their registries, starts a daemon with an echo plugin in each language, and says
// how to run each contender's driver.
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { scratchTenon, type Tenon } from "../../../scripts/scratch-home.js";
import { missingTools } from "../../../scripts/toolchains.js";
import buildReleases from "../../released/build.js";
import { RELEASES } from "../../released/releases.js";
import { installContextForge } from "./context-forge.js";

const PROXY = "mcp-proxy@6.7.19";
const ROOT = resolve(import.meta.dirname, "../../..");
const TOOLS = join(ROOT, ".tools/bench");
const PLUGINS = join(TOOLS, "plugins");

export const NAMES = {
  typescript: "Tenon, TypeScript plugin",
  go: "Tenon, Go plugin",
  rust: "Tenon, Rust plugin",
  java: "Tenon, Java plugin",
  python: "Tenon, Python plugin",
  unary: "Tenon, unary CallTool",
  release: "The first release, TypeScript plugin",
  relay: "Bare relay",
  bare: "Bare grpc-js unary echo",
  goPlugin: "hashicorp/go-plugin",
  mcp1: "MCP TypeScript SDK 1, stdio",
  mcp2: "MCP TypeScript SDK 2, stdio",
  pythonPlain: "Tenon, Python to Python",
  pythonAsync: "Tenon, Python to async Python",
  mcpPlain: "MCP Python SDK, stdio",
  mcpAsync: "MCP Python SDK, stdio, async",
  session: "Tenon, MCP over HTTP, 2025",
  stateless: "Tenon, MCP over HTTP, 2026",
  proxy: "mcp-proxy, lean client",
  proxySdk: "mcp-proxy, MCP SDK 2 client",
  forge: "ContextForge, lean client",
} as const;

/** Those that echo bytes. */
export const BINARY_NAMES = {
  binary: "Tenon, TypeScript plugin",
  binaryGo: "Tenon, Go plugin",
  base64: "Tenon, TypeScript plugin, as base64",
  binaryRelay: "Bare relay",
  binaryGoPlugin: "hashicorp/go-plugin",
} as const;

export type Contender = keyof typeof NAMES | keyof typeof BINARY_NAMES;
type Commands = Partial<Record<Contender, string[]>>;

/** BENCH_PEERS=typescript,relay measures only those. */
export function isChosen(...contenders: Contender[]): boolean {
  const chosen = process.env.BENCH_PEERS?.split(",");
  return !chosen || contenders.some((contender) => chosen.includes(contender));
}

export async function prepare(tenon: Tenon): Promise<{ commands: Commands; env: NodeJS.ProcessEnv }> {
  rmSync(PLUGINS, { recursive: true, force: true });
  mkdirSync(PLUGINS, { recursive: true });
  if (isChosen("proxy", "proxySdk"))
    run("npm", "install", "--silent", "--ignore-scripts", "--prefix", TOOLS, PROXY);
  const others = {
    ...(isChosen("go", "goPlugin", "binaryGo", "binaryGoPlugin") && ifInstalled("go", buildGo)),
    ...(isChosen("python", "pythonPlain", "pythonAsync", "mcpPlain", "mcpAsync") &&
      ifInstalled("python3", installPython)),
    ...(isChosen("rust") && ifInstalled("cargo", buildRust)),
    ...(isChosen("java") && ifInstalled("mvn", buildJava)),
    ...(isChosen("forge") && ifInstalled("python3", installForge)),
    ...(isChosen("release") && (await startRelease())),
  };
  const folders = ["test/bench/plugins", here("plugins"), PLUGINS].flatMap((folder) => ["--plugins", folder]);
  const started = await tenon("start", ...folders, "--mcp-listen", "127.0.0.1:0");
  const proxy = join(TOOLS, "node_modules/.bin/mcp-proxy");
  const mcpUrl = /http:\S+/.exec(started)?.[0] ?? "";
  return {
    commands: {
      typescript: node("sdk", "echo.echo"),
      unary: node("unary", "echo.echo"),
      bare: node("bare"),
      relay: node("relay"),
      binary: node("binary", "binary.echo"),
      base64: node("sdk", "binary.echo"),
      binaryRelay: node("relay", "binary"),
      mcp1: node("mcp1"),
      mcp2: node("mcp2"),
      session: node("session", mcpUrl),
      stateless: node("stateless", mcpUrl),
      proxy: node("proxy", proxy),
      proxySdk: node("proxySdk", proxy),
      ...others,
    },
    env: {
      TENON_ADDRESS: (await tenon("address")).trim(),
      TENON_TOKEN: (await tenon("token", "create", "bench")).trim(),
    },
  };
}

/** Its own client, daemon and plugin SDK. */
async function startRelease(): Promise<Commands> {
  buildReleases();
  const tenon = scratchTenon(undefined, RELEASES[0]?.command);
  await tenon("start", "--plugins", "test/bench/plugins");
  const [address, token] = [await tenon("address"), await tenon("token", "create", "bench")];
  return { release: node("released", JSON.stringify({ address: address.trim(), token: token.trim() })) };
}

function buildGo(): Commands {
  run("go", "-C", here("go"), "build", "-buildvcs=false", "-o", `${TOOLS}/`, "./go-plugin", "./tenon-plugin");
  addPlugin("go", [join(TOOLS, "tenon-plugin")]);
  const goPlugin = [join(TOOLS, "go-plugin")];
  return {
    go: node("sdk", "go.echo"),
    binaryGo: node("binary", "go.binary"),
    goPlugin,
    binaryGoPlugin: goPlugin,
  };
}

function buildRust(): Commands {
  const [target, built] = [join(TOOLS, "rust"), `build.build-dir="${join(ROOT, ".tools/cargo")}"`];
  run(
    "cargo",
    "build",
    "--quiet",
    "--release",
    "--locked",
    "--manifest-path",
    here("rust/Cargo.toml"),
    "--target-dir",
    target,
    "--config",
    built,
  );
  addPlugin("rust", [join(target, "release/tenon-plugin")]);
  return { rust: node("sdk", "rust.echo") };
}

function buildJava(): Commands {
  const [sdk, classes] = [join(ROOT, "sdk-java"), join(TOOLS, "java")];
  const libraries = `${sdk}/target/tenon-sdk.jar:${sdk}/target/lib/*`;
  run("mvn", "-q", "-B", "-f", sdk, "-Dmaven.test.skip", "package");
  run("javac", "-encoding", "UTF-8", "-d", classes, "-cp", libraries, here("java/Echo.java"));
  addPlugin("java", ["java", "-cp", `${classes}:${libraries}`, "Echo"]);
  return { java: node("sdk", "java.echo") };
}

function installForge(): Commands {
  installContextForge();
  return { forge: node("forge") };
}

function installPython(): Commands {
  const python = join(TOOLS, "python/bin/python");
  run("python3", "-m", "venv", join(TOOLS, "python"));
  const libraries = ["-r", here("python/requirements.txt"), "-e", join(ROOT, "sdk-py")];
  run(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", ...libraries);
  addPlugin("python", [python, here("python/echo.py")]);
  const driver = (...args: string[]): string[] => [python, here("python/driver.py"), ...args];
  return {
    python: node("sdk", "python.plain"),
    pythonPlain: driver("tenon", "plain"),
    pythonAsync: driver("tenon", "awaited"),
    mcpPlain: driver("mcp", "plain"),
    mcpAsync: driver("mcp", "awaited"),
  };
}

function ifInstalled(program: string, install: () => Commands): Commands {
  if (!missingTools(program)) return install();
  console.log(`Skipping the contenders that need ${program}: not installed.`);
  return {};
}

function addPlugin(name: string, command: string[]): void {
  mkdirSync(join(PLUGINS, name));
  writeFileSync(join(PLUGINS, name, "plugin.yaml"), JSON.stringify({ name, command }));
}

function node(...args: string[]): string[] {
  return [process.execPath, ...process.execArgv, here("node-driver.ts"), ...args];
}

function here(path: string): string {
  return join(import.meta.dirname, path);
}

function run(program: string, ...args: string[]): void {
  execFileSync(program, args, { stdio: "inherit" });
}
