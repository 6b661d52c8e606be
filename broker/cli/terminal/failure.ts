import { CommanderError } from "commander";
import { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { note, oneLine, printable } from "./output.js";

const EXIT_FAILED = 1;
const EXIT_USAGE = 2;

/** A fault in the command line itself, which exits with 2. */
export function usageError(message: string): TenonError {
  return brokerError("WRONG_USAGE", message);
}

/** Says on stderr what went wrong, and gives the exit code. */
export function reportFailure(thrown: unknown): number {
  // Commander has already printed its message. It also throws after --help and --version.
  if (thrown instanceof CommanderError) return thrown.exitCode === 0 ? 0 : EXIT_USAGE;
  const error = TenonError.from(thrown);
  note(`error: ${describe(error)}`);
  return error.reason === "WRONG_USAGE" ? EXIT_USAGE : EXIT_FAILED;
}

function describe(error: TenonError): string {
  const lines = error.violations.map(
    ({ path, message }) => `  ${oneLine(path ? `${path}: ${message}` : message)}`,
  );
  return [printable(headingOf(error)), ...lines].join("\n");
}

/** The broker's messages end by spelling out the violations, for clients that read no details. */
function headingOf({ message, reason, violations: [first] }: TenonError): string {
  if (!first || reason === "TOOL_FAILED") return message;
  const listStart = message.indexOf(`: ${first.path || first.message}`);
  return listStart < 0 ? message : message.slice(0, listStart + 1);
}
