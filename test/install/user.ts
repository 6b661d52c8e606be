import { execFile, execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { promisify } from "node:util";

export const CHECKOUT = resolve(import.meta.dirname, "../..");

/** The commands below a heading of docs/guides/installing.md. */
export function documented(heading: string): string {
  const page = readFileSync(join(CHECKOUT, "docs/guides/installing.md"), "utf8");
  const section = page.split(/^#+ /m).find((text) => text.startsWith(`${heading}\n`));
  const commands = section?.match(/```sh\n(.*?)```/s)?.[1];
  if (!commands) throw new Error(`docs/guides/installing.md has no commands below "${heading}"`);
  return commands;
}

/** Someone with a global npm folder and a Tenon home of their own, and with nothing of the checkout on the PATH. */
export class User {
  readonly dir = mkdtempSync(join(tmpdir(), "tenon-install-"));
  readonly prefix = join(this.dir, "global");
  readonly env: NodeJS.ProcessEnv;

  constructor() {
    const inherited = Object.entries(process.env).filter(
      ([name]) => !/^(TENON_|NODE_(ENV|PATH)$)/.test(name),
    );
    const path = (process.env.PATH ?? "").split(delimiter).filter((dir) => !dir.startsWith(CHECKOUT));
    this.env = {
      ...Object.fromEntries(inherited),
      PATH: [join(this.prefix, "bin"), ...path].join(delimiter),
      TENON_HOME: join(this.dir, "home"),
      npm_config_prefix: this.prefix,
      // npm would look for the machine's settings below the new prefix.
      npm_config_globalconfig: execFileSync("npm", ["config", "get", "globalconfig"]).toString().trim(),
      npm_config_audit: "false",
    };
    mkdirSync(join(this.prefix, "lib"), { recursive: true });
  }

  /** Gives the standard output, and throws with all the output if a command fails. */
  async run(commands: string, folder = "."): Promise<string> {
    const options = { cwd: join(this.dir, folder), env: this.env, maxBuffer: 2 ** 26 };
    try {
      return (await promisify(execFile)("sh", ["-ec", commands], options)).stdout;
    } catch (error) {
      throw new Error(`${error.message}${error.stdout}`);
    }
  }

  async json(command: string, folder?: string) {
    return JSON.parse(await this.run(command, folder));
  }

  /** Makes `folder` a repository of the checkout as it is now, with its uncommitted changes and nothing built. */
  async copyCheckout(folder: string): Promise<void> {
    const listed = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
      cwd: CHECKOUT,
    });
    for (const file of listed.toString().split("\0")) {
      const from = join(CHECKOUT, file);
      if (file && existsSync(from)) cpSync(from, join(this.dir, folder, file));
    }
    const commit =
      "git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm Copy";
    await this.run(`git init -q && git add . && ${commit}`, folder);
  }

  /** Has sqlite3's install script unpack the checkout's binary, which saves compiling it. */
  lendSqliteBinary(): void {
    const sqlite3 = join(CHECKOUT, "node_modules/sqlite3");
    const { version, binary } = JSON.parse(readFileSync(join(sqlite3, "package.json"), "utf8"));
    const name = `sqlite3-v${version}-napi-v${Math.max(...binary.napi_versions)}-${process.platform}-${process.arch}`;
    const archive = join(this.dir, `${name}.tar.gz`);
    execFileSync("tar", ["-czf", archive, "build/Release/node_sqlite3.node"], { cwd: sqlite3 });
    this.env.npm_config_sqlite3_local_prebuilds = this.dir;
  }

  async leave(): Promise<void> {
    await this.run("global/bin/tenon stop || true; chmod -R u+w .");
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 3 });
  }
}
