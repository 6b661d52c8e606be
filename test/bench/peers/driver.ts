// Each contender's client is a driver: a process of its own, in its own language, so that none inherits
// another's heap or compiled code. It reads a Job from each line of its input, and answers with a Run.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

interface Job {
  readonly input: object;
  readonly inFlight: number;
  readonly seconds: number;
}

interface Run {
  /** The answer to one call, made before the others. */
  readonly answer: unknown;
  readonly latenciesUs: number[];
  readonly seconds: number;
}

export interface Echo {
  (input: object): Promise<unknown>;
  /** These two turn a job's input into what is sent, and an answer back into JSON. Neither is timed. */
  prepare?(input: object): object;
  report?(answer: unknown): unknown;
}

export interface Driver {
  run(job: Job): Promise<Run>;
  stop(): Promise<void>;
}

export function startDriver([program = "", ...args]: readonly string[], env: NodeJS.ProcessEnv): Driver {
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ["pipe", "pipe", "inherit"] });
  const closed = once(child, "close");
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    async run(job) {
      child.stdin.write(`${JSON.stringify(job)}\n`);
      const { value, done } = await lines.next();
      if (done) throw new Error(`The driver ended: ${program} ${args.join(" ")}`);
      return JSON.parse(value);
    },
    async stop() {
      child.stdin.end();
      await closed;
    },
  };
}

/** Makes this process a driver, until its input ends. */
export async function drive(echo: Echo): Promise<void> {
  for await (const line of createInterface(process.stdin)) {
    console.log(JSON.stringify(await run(echo, JSON.parse(line))));
  }
}

async function run(echo: Echo, { input: given, inFlight, seconds }: Job): Promise<Run> {
  const input = echo.prepare?.(given) ?? given;
  const first = await echo(input);
  const answer = echo.report?.(first) ?? first;
  const latenciesUs: number[] = [];
  const start = performance.now();
  const caller = async (): Promise<void> => {
    for (let sent = performance.now(); sent < start + seconds * 1000; ) {
      await echo(input);
      const answered = performance.now();
      latenciesUs.push(Math.round((answered - sent) * 1000));
      sent = answered;
    }
  };
  await Promise.all(Array.from({ length: inFlight }, caller));
  return { answer, latenciesUs, seconds: (performance.now() - start) / 1000 };
}
