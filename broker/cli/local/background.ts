// The process that `tenon start` leaves running.

import { Code, TenonError } from "#sdk/errors";
import type { StartReport } from "../client/daemon-process.js";
import { serve } from "./serve.js";

function report(message: StartReport): void {
  // Nobody may be waiting any more, and that is no reason to stop.
  process.send?.(message, () => {});
}

serve(JSON.parse(process.argv[2] ?? "{}"), {
  onReady: (failed, _host, served) => report({ pid: process.pid, failed, ...served }),
}).catch((thrown: unknown) => {
  const { message, code, reason } = TenonError.from(thrown, Code.Internal);
  report({ error: message, code, reason });
  process.exitCode = 1;
});
