import { reportFailure } from "./failure.js";
import { endQuietlyOnClosedPipe } from "./output.js";
import { programFor } from "./program.js";

endQuietlyOnClosedPipe();
programFor(process.argv[2])
  .then((program) => program.parseAsync())
  .catch((error: unknown) => {
    // Not process.exit, which would cut off output that a slow reader has not taken yet.
    process.exitCode = reportFailure(error);
  });
