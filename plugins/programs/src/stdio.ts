import { execFile } from "node:child_process";
import { closeSync, constants, openSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

export interface Stdio {
  /** The program's ends. Close them once it has been started. */
  readonly descriptors: number[];
  readonly stdout: Socket;
  readonly stderr: Socket;
}

/**
 * The standard streams of one run: a deleted file that holds the input, and two pipes. Node's own "pipes" are
 * sockets, on which a script's /dev/stdin, /dev/stdout and /dev/stderr cannot be opened.
 */
export async function openStdio(input: string): Promise<Stdio> {
  const dir = await mkdtemp(join(tmpdir(), "tenon-program-"));
  const opened: number[] = [];
  const open = (name: string, flags: number): number => {
    const descriptor = openSync(join(dir, name), flags);
    opened.push(descriptor);
    return descriptor;
  };
  try {
    await writeFile(join(dir, "in"), input);
    const env = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
    await promisify(execFile)("mkfifo", ["out", "err"], { cwd: dir, env });
    const { O_RDONLY, O_WRONLY, O_NONBLOCK } = constants;
    // The readers come first, since opening a pipe to write waits for one.
    const out = open("out", O_RDONLY | O_NONBLOCK);
    const err = open("err", O_RDONLY | O_NONBLOCK);
    const descriptors = [open("in", O_RDONLY), open("out", O_WRONLY), open("err", O_WRONLY)];
    const reader = (fd: number): Socket => new Socket({ fd, readable: true, writable: false });
    return { descriptors, stdout: reader(out), stderr: reader(err) };
  } catch (error) {
    for (const descriptor of opened) closeSync(descriptor);
    throw error;
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
