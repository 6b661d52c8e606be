import { CommanderError } from "commander";
import { Code, TenonError } from "#sdk/errors";
import { oneLine, printable } from "./printable.js";

const EXIT_FAILED = 1;
const EXIT_USAGE = 2;
const WRONG_USAGE = "WRONG_USAGE";

/** A fault in the command line itself, which exits with 2. */
export function usageError(message: string): TenonError {
  return new TenonError(Code.InvalidArgument, message, { reason: WRONG_USAGE });
}

/** Says on stderr what went wrong, and gives the exit code. */
export function reportFailure(thrown: unknown): number {
  // Commander has had its say already. It also throws after --help and --version.
  if (thrown instanceof CommanderError) return thrown.exitCode === 0 ? 0 : EXIT_USAGE;
  const error = TenonError.from(thrown);
  process.stderr.write(`error: ${describe(error)}\n`);
  return error.reason === WRONG_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

/** One violation a line. A message that spells them out, for clients that read no details, is cut there. */
function describe({ message, violations }: TenonError): string {
  const [first] = violations;
  const repeated = first && message.includes(first.message) && /^(.+?):\s/.exec(message);
  const heading = repeated ? `${repeated[1]}:` : message;
  const lines = violations.map(({ path, message }) => `  ${oneLine(path ? `${path}: ${message}` : message)}`);
  return [printable(heading), ...lines].join("\n");
}
