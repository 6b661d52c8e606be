import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { linesOf } from "../support/lines.js";

/** The runner's end of a client driver. */
export class Driver {
  readonly #child;
  readonly #exit;
  readonly #open = new Map();
  #lastId = 0;

  constructor([command, ...args]: string[], options: object) {
    this.#child = spawn(command, args, { ...options, stdio: ["pipe", "pipe", "inherit"] });
    this.#exit = once(this.#child, "close").then(([code]) => code);
    this.#child.stdin.on("error", () => {});
    linesOf(this.#child.stdout).on("data", (line) => {
      const { id, progress, ...answer } = JSON.parse(line);
      this.#open.get(id)?.emit(progress ? "progress" : "answer", progress ?? answer);
    });
  }

  send(request: object) {
    const id = ++this.#lastId;
    const progress = [];
    const events = new EventEmitter().on("progress", (report) => progress.push(report));
    this.#open.set(id, events);
    this.#child.stdin.write(`${JSON.stringify({ id, ...request })}\n`);
    const died = this.#exit.then((code) => Promise.reject(new Error(`The driver exited with ${code}`)));
    const answer = Promise.race([once(events, "answer"), died])
      .then(([answer]) => ({ ...answer, progress }))
      .finally(() => this.#open.delete(id));
    return { id, answer, started: Promise.race([once(events, "progress"), answer.catch(() => {})]) };
  }

  /** Gives the exit code, which is null if the driver had to be killed. */
  async close() {
    this.#child.stdin.end();
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), 30_000);
    return this.#exit.finally(() => clearTimeout(timer));
  }
}
