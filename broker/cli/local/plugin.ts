import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { currentHome } from "../../base/home/home.js";
import { parseDurationMs, repeated } from "../input/options.js";
import { jsonOption } from "../terminal/json.js";
import { print } from "../terminal/output.js";
import type { YesOption } from "../terminal/prompt.js";
import type { VerifyFlags } from "./verify/command.js";

const ANSWER_TIMEOUT_MS = 10_000;

export function addAuthoringCommands(plugin: Command): void {
  plugin
    .command("new <name>")
    .description("make a small plugin with a test, in a new folder")
    .addOption(
      new Option("--lang <language>", "its language")
        .choices(["ts", "python", "go", "java", "rust"])
        .makeOptionMandatory(),
    )
    .action(async (name: string, { lang }: { lang: string }) => {
      const { scaffold } = await import("./new.js");
      await scaffold(name, lang);
    });

  plugin
    .command("dev <path>")
    .description("run a plugin from its folder, reload it on each change and show its log, until Ctrl-C")
    .option("-y, --yes", "agree to any further permissions that an edit asks for")
    .option("--debug", "for a debugger: no health checks or deadlines, and one process at a time")
    .action(async (path: string, options: YesOption & { debug?: boolean }) => {
      const { develop } = await import("./dev/dev.js");
      await develop(resolve(path), options);
    });

  plugin
    .command("pack <dir>")
    .description("write a plugin's folder to NAME-VERSION.tgz in the current folder, and print its path")
    .option("--sign <key>", "sign it with the SSH key in this file")
    .action(async (dir: string, { sign }: { sign?: string }) => {
      const { pack } = await import("../../plugins/install/pack.js");
      const { Config } = await import("../../base/config/config.js");
      const maxBytes = Config.load(currentHome()).limits.maxPackageBytes;
      await print(await pack(resolve(dir), { outDir: process.cwd(), maxBytes, key: sign }));
    });

  plugin
    .command("verify <path>")
    .description(
      "check a plugin against the protocol and call the tools that declare examples, without a daemon",
    )
    .option("--config <key=value>", "config that it needs to activate; may be repeated", repeated)
    .option("--secret <key>", "give it the secret in this environment variable; may be repeated", repeated)
    .option(
      "--plugins <dir>",
      "a folder with plugins that it depends on; may be repeated",
      (dir, dirs?: string[]) => repeated(resolve(dir), dirs),
    )
    .addOption(
      new Option("--timeout <time>", "how long to wait for each answer once it is active")
        .argParser(parseDurationMs)
        .default(ANSWER_TIMEOUT_MS, "10s"),
    )
    .addOption(jsonOption())
    .action(async (path: string, flags: VerifyFlags) => {
      const { verify } = await import("./verify/command.js");
      await verify(path, flags);
    });
}
