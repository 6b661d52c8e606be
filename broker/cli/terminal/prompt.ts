import { brokerError } from "../../base/errors.js";
import { usageError } from "./failure.js";
import { oneLine } from "./output.js";

export interface YesOption {
  readonly yes?: boolean;
}

/** Returns if the user agrees, now or by --yes, and throws otherwise. `what` is a sentence on what would happen. */
export async function confirm(what: string, { yes }: YesOption): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) throw usageError(`${what} There is no terminal to ask on; pass --yes to agree.`);
  const answer = await ask(`${what} Go on? [y/N] `, { hidden: false });
  if (!/^y(es)?$/i.test(answer.trim())) {
    throw brokerError("DECLINED", "Nothing was changed");
  }
}

/** Reads a line from the terminal. Ctrl-D gives an empty one. */
export async function ask(question: string, { hidden }: { hidden: boolean }): Promise<string> {
  const { createInterface } = await import("node:readline");
  // In terminal mode it is readline that echoes, and with no output it cannot.
  const lines = createInterface({ input: process.stdin, terminal: hidden });
  lines.on("SIGINT", () => process.kill(process.pid, "SIGINT"));
  process.stderr.write(oneLine(question));
  const answer = await new Promise<string | undefined>((resolve) => {
    lines.once("line", resolve).once("close", () => resolve(undefined));
  });
  lines.close();
  if (hidden || answer === undefined) process.stderr.write("\n");
  return answer ?? "";
}
