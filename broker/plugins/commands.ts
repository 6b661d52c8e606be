import type { CommandOutput } from "#gen/plugin";
import type { Progress } from "#gen/tools";
import type { Limits } from "../base/config/limits.js";
import { whenAborted } from "../base/waiting.js";
import { type CallOrigin, OpenCall } from "../tools/open-call.js";
import { checkUnread } from "../tools/receive-limit.js";
import type { Plugin } from "./plugin.js";

interface CommandRequest {
  readonly command: string;
  readonly args: string[];
  readonly workingDirectory: string;
}

interface CommandTerminal {
  readonly signal: AbortSignal;
  /** Settles once the reader has room for more. */
  write(output: CommandOutput): Promise<void>;
  progress(progress: Progress): void;
}

/** What it takes to keep a chunk of output, even an empty one. */
const CHUNK_OVERHEAD_BYTES = 256;

/** Runs one of a plugin's commands, and gives its exit code. */
export function runCommand(
  plugin: Plugin,
  { command, args, workingDirectory }: CommandRequest,
  { origin, terminal, limits }: { origin: CallOrigin; terminal: CommandTerminal; limits: Limits },
): Promise<number> {
  let release = (): void => {};
  return new Promise<number>((exit, fail) => {
    const call = new OpenCall(`The command ${command}`, origin, fail);
    release = whenAborted(terminal.signal, () => call.cancel());
    let unreadBytes = 0;
    const output = (chunk: CommandOutput): void => {
      const tooSlow = checkUnread(unreadBytes, limits);
      if (tooSlow) {
        call.fail(tooSlow);
        return;
      }
      const bytes = chunk.stdout.length + chunk.stderr.length + CHUNK_OVERHEAD_BYTES;
      unreadBytes += bytes;
      void terminal.write(chunk).then(() => {
        unreadBytes -= bytes;
      });
    };
    if (call.isOpen) {
      plugin.runCommand({
        call,
        name: command,
        args,
        workingDirectory,
        output,
        progress: terminal.progress,
        exit,
      });
    }
  }).finally(() => release());
}
