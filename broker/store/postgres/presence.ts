import { Socket } from "node:net";
import type { TenonError } from "#sdk/errors";
import { Listeners } from "../../base/listeners.js";

/** Whether the server is there. While it is not, work fails at once instead of waiting for it. */
export class Presence {
  /** Tells why the server is away, and undefined when it is back. */
  readonly changes = new Listeners<TenonError | undefined>();
  readonly #sockets = new Set<Socket>();
  #absence: TenonError | undefined;

  /** For the pools' connections, so that they can be cut. */
  readonly newSocket = (): Socket => {
    if (this.#absence) throw this.#absence;
    return this.trackedSocket();
  };

  /** For a pool whose users could not catch the refusal. */
  readonly trackedSocket = (): Socket => {
    const socket = new Socket().once("close", () => this.#sockets.delete(socket));
    this.#sockets.add(socket);
    return socket;
  };

  during<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#absence) return Promise.reject(this.#absence);
    return new Promise((resolve, reject) => {
      const started = work();
      started.then(resolve, reject).finally(this.changes.add(reject));
    });
  }

  /** A connection to a server that hangs would keep its place in a pool for as long as TCP allows. */
  lost(why: TenonError): void {
    const isNews = !this.#absence;
    this.#absence = why;
    if (isNews) this.changes.emit(why);
    this.cut();
  }

  found(): void {
    if (!this.#absence) return;
    this.#absence = undefined;
    this.changes.emit(undefined);
  }

  cut(): void {
    for (const socket of this.#sockets) socket.destroy();
  }
}
