import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { brokerError } from "../../base/errors.js";
import { currentHome } from "../../base/home/home.js";
import { runningDaemon } from "../../base/home/pid-file.js";
import { NAME_PATTERN, NAME_RULE } from "../../base/names.js";
import { PACKAGE_ROOT } from "../../base/version.js";
import { copySdk } from "../../plugins/install/sdk-copy.js";
import { readManifest } from "../../plugins/manifest/manifest.js";
import { RESERVED_NAMESPACES } from "../../tools/tool.js";
import { usageError } from "../terminal/failure.js";
import { print } from "../terminal/output.js";

/** Makes the folder `name` from a language's template. An empty folder of that name may be there already. */
export async function scaffold(name: string, language: string): Promise<void> {
  if (!NAME_PATTERN.test(name)) throw usageError(`"${name}" cannot be a plugin's name: use ${NAME_RULE}`);
  if (RESERVED_NAMESPACES.includes(name))
    throw usageError(`The name ${name} is reserved for Tenon's own tools`);
  const target = resolve(name);
  if (existsSync(target) && !(statSync(target).isDirectory() && readdirSync(target).length === 0)) {
    throw brokerError("PATH_EXISTS", `${target} already exists. Choose another name, or move it.`);
  }

  const fill = (text: string): string => text.replaceAll("__NAME__", name);
  const template = join(PACKAGE_ROOT, "templates", language);
  for (const entry of readdirSync(template, { recursive: true, encoding: "utf8" })) {
    const from = join(template, entry);
    const stats = statSync(from);
    if (!stats.isFile()) continue;
    const to = join(target, fill(entry).replace(/\.tmpl$/, ""));
    mkdirSync(dirname(to), { recursive: true });
    // An installed package may be read-only, and its copy must not be.
    writeFileSync(to, fill(readFileSync(from, "utf8")), { flag: "wx", mode: stats.mode | 0o200 });
  }

  const { sdk } = readManifest(target);
  if (sdk) await copySdk(sdk, target);

  const when = runningDaemon(currentHome()) ? "Next" : "Next, after `tenon start`";
  await print(
    `Made ./${name}. ${when}:\n\n  tenon plugin add ./${name}\n  tenon call ${name}.greet name=Ada`,
  );
}
