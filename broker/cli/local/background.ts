// The process that `tenon start` leaves running.

import { Code, TenonError } from "#sdk/errors";
import type { StartReport } from "../client/daemon-process.js";
import { serve } from "./serve.js";

function report(message: StartReport): void {
  // The command that started the daemon may have exited, so a failure to send is ignored.
  process.send?.(message, () => {});
}

serve(JSON.parse(process.argv[2] ?? "{}"), {
  onReady: (failed, _host, served) => report({ pid: process.pid, failed, ...served }),
}).catch((thrown: unknown) => {
  const { message, code, reason } = TenonError.from(thrown, Code.Internal);
  report({ error: message, code, reason });
  process.exitCode = 1;
});
