import { Socket } from "node:net";
import type { TenonError } from "#sdk/errors";
import { Listeners } from "../../base/listeners.js";

/** Whether the server is there. While it is not, work fails at once instead of waiting for it. */
export class Availability {
  /** Tells why the server is away, and undefined when it is back. */
  readonly changes = new Listeners<TenonError | undefined>();
  readonly #sockets = new Set<Socket>();
  #outage: TenonError | undefined;

  /** Makes a pool's socket, which an outage destroys. It throws during an outage. */
  readonly newSocket = (): Socket => {
    if (this.#outage) throw this.#outage;
    return this.trackedSocket();
  };

  /** Makes a socket even during an outage, for a pool that could not catch the error. */
  readonly trackedSocket = (): Socket => {
    const socket = new Socket().once("close", () => this.#sockets.delete(socket));
    this.#sockets.add(socket);
    return socket;
  };

  whileUp<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#outage) return Promise.reject(this.#outage);
    return new Promise((resolve, reject) => {
      const started = work();
      started.then(resolve, reject).finally(this.changes.add(reject));
    });
  }

  /** A connection to a server that hangs would keep its place in a pool for as long as TCP allows. */
  markDown(why: TenonError): void {
    const isNews = !this.#outage;
    this.#outage = why;
    if (isNews) this.changes.emit(why);
    this.destroySockets();
  }

  markUp(): void {
    if (!this.#outage) return;
    this.#outage = undefined;
    this.changes.emit(undefined);
  }

  destroySockets(): void {
    for (const socket of this.#sockets) socket.destroy();
  }
}
