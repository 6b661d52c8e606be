// npm runs this before it packs the checkout or installs from git. It is JavaScript, as tsx may not be there yet.
import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";

const { npm_command, npm_config_global, npm_config_location, npm_config_install_links } = process.env;

/**
 * To prepare a git clone, npm runs `npm install` in it, and wrongly passes --global on (npm/cli#9406).
 * That leaves a link to the clone, which npm then deletes, and reports success.
 */
function wouldLinkTemporaryClone() {
  const isGlobal = npm_config_global === "true" || npm_config_location === "global";
  return isGlobal && "_PACOTE_NO_PREPARE_" in process.env && npm_config_install_links !== "true";
}

function npm(...args) {
  // This one is refused outside a global install.
  const { npm_config_allow_scripts: _, ...env } = process.env;
  const inThisFolder = ["--global=false", "--location=project", "--dry-run=false"];
  // The standard output belongs to `npm pack`, which prints the tarball's name there.
  execFileSync("npm", [...args, ...inThisFolder], { env, stdio: ["ignore", 2, 2] });
}

function build() {
  if (existsSync("node_modules")) return npm("run", "build");
  try {
    npm("ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund");
    npm("run", "build");
  } finally {
    // It lacks sqlite3's binary, and a later install would take it as complete.
    rmSync("node_modules", { recursive: true, force: true });
  }
}

if (wouldLinkTemporaryClone()) {
  console.error("To install Tenon from git with this npm, add --install-links to the command.");
  process.exit(1);
}
// make runs `npm ci` for the formatter and the generators too, which must work on code that does not compile.
if (npm_command !== "ci") build();
