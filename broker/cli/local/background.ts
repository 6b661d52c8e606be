// The process that `tenon start` leaves running, and that `tenon doctor` tries.

import { Code, TenonError } from "#sdk/errors";
import { currentHome } from "../../base/home/home.js";
import { recordStart } from "../../base/home/start-record.js";
import { checkLockLibrary } from "../../store/lock.js";
import { type StartReport, TRIAL } from "../client/daemon-process.js";

function report(message: StartReport): void {
  // The command that started the daemon may have exited, so a failure to send is ignored.
  process.send?.(message, () => {});
}

async function run(argument = "{}"): Promise<void> {
  // It is imported here so that a library that fails to load is reported like any other fault.
  const { serve } = await import("./serve.js");
  if (argument === TRIAL) {
    checkLockLibrary();
    return report({ pid: process.pid, failed: [] });
  }
  const flags = JSON.parse(argument);
  await serve(flags, {
    onReady(failed, _host, served) {
      recordStart(currentHome(), flags);
      report({ pid: process.pid, failed, ...served });
    },
  });
}

// The command reads this only until the daemon is ready, and later writes fail.
process.stderr.on("error", () => {});

run(process.argv[2]).catch((thrown: unknown) => {
  const { message, code, reason } = TenonError.from(thrown, Code.Internal);
  report({ error: message, code, reason });
  process.exitCode = 1;
});
