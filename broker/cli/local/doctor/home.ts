import { accessSync, constants, existsSync, statfsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "#sdk/errors";
import { formatMiB } from "../../../base/config/formats.js";
import { type Finding, fault, ok, warning } from "../../../base/finding.js";
import { checkSocketDir, type Home } from "../../../base/home/home.js";

const FULL_BYTES = 16 * 2 ** 20;
const LOW_BYTES = 1024 * 2 ** 20;

export function checkHome(home: Home): Finding[] {
  let nearest = home.root;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  const unusable = checkWritable(nearest);
  if (unusable) return [unusable];
  const folders = [home.pluginsDir, home.dataDir, home.logsDir, home.runDir].filter(existsSync);
  return [
    nearest === home.root
      ? checkPrivate("home", home.root)
      : ok("home", `${home.root} will be made at the first start`),
    ...folders.flatMap((dir) => checkWritable(dir) ?? []),
    checkSpace(nearest),
    checkSockets(home),
  ];
}

function checkWritable(dir: string): Finding | undefined {
  if (!statSync(dir).isDirectory())
    return fault("home", `${dir} is not a folder`, "Move it away, or set TENON_HOME to another place");
  try {
    accessSync(dir, constants.R_OK | constants.W_OK | constants.X_OK);
    return undefined;
  } catch (error) {
    const remedy = "Run as the user that owns the home, or fix the folder's owner and mode";
    return fault("home", `${dir} cannot be written: ${messageOf(error)}`, remedy);
  }
}

function checkPrivate(check: string, dir: string): Finding {
  const { mode, uid } = statSync(dir);
  if (uid !== process.getuid?.()) {
    const remedy = "Run tenon as that user, so that it leaves no files that the daemon cannot use";
    return warning(check, `${dir} belongs to the user with id ${uid}`, remedy);
  }
  if ((mode & 0o077) === 0) return ok(check, `${dir} is closed to other users`);
  const message = `${dir} is open to other users (mode ${(mode & 0o777).toString(8)})`;
  return warning(check, message, "Run chmod 700 on it. The daemon does that at each start");
}

function checkSpace(dir: string): Finding {
  const { bavail, bsize } = statfsSync(dir);
  const free = bavail * bsize;
  const message = `${formatMiB(free)} free`;
  if (free >= LOW_BYTES) return ok("space", message);
  const remedy = "Free some space: every write fails on a full disk";
  return (free < FULL_BYTES ? fault : warning)("space", `Only ${message}`, remedy);
}

function checkSockets(home: Home): Finding {
  try {
    checkSocketDir(home);
  } catch (error) {
    return fault(
      "sockets",
      messageOf(error),
      "Have its owner remove it, or give TENON_HOME a short, plain path",
    );
  }
  return existsSync(home.socketDir)
    ? checkPrivate("sockets", home.socketDir)
    : ok("sockets", `They will be in ${home.socketDir}`);
}
